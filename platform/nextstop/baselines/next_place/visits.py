"""The check-ins that a learned baseline has seen, as row numbers."""

from array import array
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nextstop.checkins.records import Checkin, Place


class Visits:
    """Users and places are numbered in order of first sight, so a longer stream keeps the rows of a shorter one."""

    def __init__(self, checkins: Iterable[Checkin] = ()) -> None:
        self.user_rows: dict[str, int] = {}
        self.place_rows: dict[str, int] = {}
        self.descriptions: list[Place] = []  # what each place's first check-in said
        self.histories: list[list[int]] = []  # each user's places, oldest first
        self.users, self.places = array("q"), array("q")  # of each check-in
        self.steps = array("q")  # each check-in's index in its user's history
        for checkin in checkins:
            self.add(checkin)

    def __len__(self) -> int:
        return len(self.users)

    def add(self, checkin: Checkin) -> None:
        user = self.user_rows.setdefault(checkin.user_id, len(self.user_rows))
        place = self.place_rows.setdefault(checkin.place.poi_id, len(self.place_rows))
        if user == len(self.histories):
            self.histories.append([])
        if place == len(self.descriptions):
            self.descriptions.append(checkin.place)
        self.users.append(user)
        self.places.append(place)
        self.steps.append(len(self.histories[user]))
        self.histories[user].append(place)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.user_rows), len(self.place_rows)

    def weights(self, half_life_checkins: float) -> NDArray[np.float32]:
        """Return each check-in's weight: 1 for a user's latest, halved by every `half_life_checkins` after it."""
        users = np.array(self.users)
        later = np.bincount(users)[users] - 1 - np.array(self.steps)
        return np.maximum(0.5 ** (later / half_life_checkins), 1e-6).astype(np.float32)

    def counts(self, half_life_checkins: float) -> sparse.csr_array:
        """Return the sums of those weights, (users, places)."""
        cells = np.array(self.users), np.array(self.places)
        return sparse.csr_array((self.weights(half_life_checkins), cells), shape=self.shape)
