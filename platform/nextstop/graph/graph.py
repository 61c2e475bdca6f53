"""The dynamic knowledge graph of users and places."""

import math
import sys
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.privacy import PrivacyConfig
from nextstop.checkins.records import Checkin, Place, category_key
from nextstop.graph import counting, expiry, geometry, layout, places, tally
from nextstop.graph.config import GraphConfig
from nextstop.graph.directory import Directory, with_row
from nextstop.graph.entities import Entity
from nextstop.graph.layout import NONE, VISIT, Arrays

NO_VISITS = np.empty(0, VISIT)


def joined(windows: Iterable[NDArray[np.void]]) -> NDArray[np.void]:
    """End to end. `np.concatenate` would compare the fields of each."""
    content = bytearray()
    for window in windows:
        content += window.tobytes()
    return np.frombuffer(content, VISIT)


class Graph:
    """Users, places, categories and zones, and the edges that the visits in users' windows make between them.

    It is deterministic: copies that are told the same things in the same order are equal, row for row.
    """

    def __init__(self, config: GraphConfig, privacy: PrivacyConfig, has_paths: bool = True) -> None:
        self.config, self.privacy, self._longest_window = config, privacy, config.window or sys.maxsize
        self.users, self.places, self.categories, self.zones = Directory(), Directory(), Directory(), Directory()
        self.windows: dict[int, NDArray[np.void]] = {}  # by user; VISIT records, oldest first
        self.descriptions: dict[int, Place] = {}  # by place
        self.position = 0  # how many check-ins have been counted
        self.arrays = Arrays(
            np.zeros(0, layout.PLACE),
            np.zeros(0, layout.CATEGORY),
            np.zeros(1, layout.CLOCK),
            tally.empty(),
            privacy.min_visitors,
            has_paths,
        )
        self.on_exit: list[Callable[[Entity, int], None]] = []  # told of each row that becomes free

    @property
    def time_s(self) -> float:
        """The time of the latest check-in."""
        return float(self.arrays.clock["time_s"][0])

    def window(self, user: int) -> NDArray[np.void]:
        return self.windows.get(user, NO_VISITS)

    def description(self, poi_id: str) -> Place | None:
        return self.descriptions.get(self.places.find(poi_id))

    def checkins_of(self, user_id: str) -> list[Checkin]:
        """The user's window, oldest first."""
        visits = self.window(self.users.find(user_id))[["place", "time_s", "utc_offset_s"]].tolist()
        return [Checkin(user_id, self.descriptions[place], *when) for place, *when in visits]

    def is_late(self, checkin: Checkin) -> bool:
        """Whether the user has a later check-in already."""
        return self._last_s(checkin.user_id) > checkin.time_s

    def is_duplicate(self, checkin: Checkin) -> bool:
        """Whether the user's window has this very check-in."""
        window, place = self.window(self.users.find(checkin.user_id)), self.places.find(checkin.place.poi_id)
        return counting.position_for(window, place, checkin.time_s) == NONE

    def add(self, checkin: Checkin) -> bool:
        """Count a check-in, at its place by time. Return false, and change nothing, if it may be a duplicate."""
        is_latest = checkin.time_s > self._last_s(checkin.user_id)
        if not is_latest and (self.is_duplicate(checkin) or self._may_have_had(checkin)):
            return False
        self._expire(checkin)
        user, place = self.users.add(checkin.user_id), self.meet(checkin.place)
        old, visit = self.window(user), (place, float(checkin.time_s), int(checkin.utc_offset_s))
        new = np.empty(len(old) + 1, VISIT)
        if counting.admit(self.arrays, user, visit, old, new, self._longest_window, self.config.former_places):
            self.windows[user] = new if len(new) <= self._longest_window else new[1:]
        self.position += 1
        self._make_room()
        return True

    def meet(self, said: Place) -> int:
        """Take what a check-in says of a place, and return its row."""
        place = self.places.add(said.poi_id)
        known = self.descriptions.get(place)
        if known is None:
            self._describe(place, said)
        elif known != said:
            completed = places.completed(known, said, self.arrays.places["privacy_catalogued"][place])
            if completed != known:
                self._describe(place, completed)
        return place

    def edit(self, edit: Place) -> None:
        """Add, correct, close or reopen a place. One without a position waits, unseen, for a check-in to give one."""
        is_new, place = edit.poi_id not in self.places, self.places.add(edit.poi_id)
        self._describe(place, places.edited(self.descriptions.get(place, edit), edit))
        self.arrays.places["catalogued"][place] |= is_new
        self.arrays.places["privacy_catalogued"][place] |= edit.private is not None

    def erase(self, user_id: str) -> bool:
        """Remove a user, all of their edges, and the private places that only they visited."""
        personal, user = self.personal_places(user_id), self.users.find(user_id)
        if user != NONE:
            self._remove_user(user)
        self.remove_places(personal)
        return user != NONE

    def remove_places(self, poi_ids: Iterable[str]) -> None:
        """They must have no visitors."""
        for place in map(self.places.find, poi_ids):
            self._withdraw(place)
            self.arrays.places[place] = np.zeros((), layout.PLACE)
            del self.descriptions[place]
            self._release(self.places, Entity.PLACE, place)
        self._remove_unused_names()

    def personal_places(self, user_id: str) -> list[str]:
        """The places that would be erased with a user, and those that expired users left, who may include this one."""
        user, records = self.users.find(user_id), self.arrays.places
        theirs = np.zeros(len(records), bool)
        theirs[self.window(user)["place"]] = theirs[layout.ranked(self.arrays, layout.FORMER, user)["member"]] = True
        abandoned = records["point"].any(axis=1) & ~records["catalogued"] & (records["visitors"] == 0)
        # A catalogue's place that is private only for want of visitors says nothing about anyone.
        unlisted = (records["privacy"] == layout.UNSTATED) & ~records["catalogued"] & (self.privacy.min_visitors > 0)
        private = (records["privacy"] == layout.PRIVATE) | unlisted
        personal = private & ((theirs & (records["visitors"] == 1)) | abandoned)
        return [self.descriptions[place].poi_id for place in np.flatnonzero(personal).tolist()]

    def _last_s(self, user_id: str) -> float:
        window = self.window(self.users.find(user_id))
        return float(window["time_s"][-1]) if len(window) else -math.inf

    def _may_have_had(self, checkin: Checkin) -> bool:
        """Whether a check-in is late, no newer than a full window's first, and at a former place of the user's."""
        user = self.users.find(checkin.user_id)
        window = self.window(user)
        if len(window) < self._longest_window or checkin.time_s > window["time_s"][0] or not self.is_late(checkin):
            return False
        return layout.count(self.arrays, layout.FORMER, user, self.places.find(checkin.place.poi_id)) > 0

    def _describe(self, place: int, description: Place) -> None:
        self.descriptions[place] = description
        category = self.categories.add(category_key(description.category)) if description.category else NONE
        self.arrays = self.arrays._replace(
            places=with_row(self.arrays.places, place), categories=with_row(self.arrays.categories, category)
        )
        record = self._withdraw(place)
        record["category"], record["zone"] = category, NONE
        stated = self.privacy.stated(description)
        record["privacy"] = layout.UNSTATED if stated is None else layout.PRIVATE if stated else layout.PUBLIC
        if description.latitude is not None:
            record["point"] = geometry.point(*places.position(description))
            record["zone"] = self.zones.add(places.zone_key(description, self.config.zone_km))
            record["open"] = not description.closed
            counting.reindex(self.arrays, place)
            self._make_room()

    def _withdraw(self, place: int) -> np.void:
        """Take a place out of the indexes, as must be done before its keys in them change."""
        record = self.arrays.places[place]
        record["open"] = False
        counting.reindex(self.arrays, place)
        return record

    def _expire(self, checkin: Checkin) -> None:
        if self.config.idle_days and checkin.time_s // layout.DAY_S > self.time_s // layout.DAY_S:
            for user in expiry.idle(self.windows, checkin.time_s - self.config.idle_days * layout.DAY_S):
                self._remove_user(user)
        if len(self.users) >= self.config.max_users and checkin.user_id not in self.users:
            for user in expiry.least_needed(self.windows):
                self._remove_user(user)

    def _remove_user(self, user: int) -> None:
        window = self.windows.pop(user)
        for oldest in range(len(window)):
            counting.drop_oldest(self.arrays, user, window[oldest:])
        for _ in range(len(layout.ranked(self.arrays, layout.FORMER, user))):
            counting.forget_former(self.arrays, user)
        self._release(self.users, Entity.USER, user)

    def _remove_unused_names(self) -> None:
        """A zone that held only someone's home would still say where that was."""
        records = self.arrays.places[list(self.descriptions)]
        visited = np.flatnonzero(self.arrays.categories["visits"])
        for category in np.setdiff1d(list(self.categories.rows.values()), np.union1d(records["category"], visited)):
            self._release(self.categories, Entity.CATEGORY, int(category))
        for zone in np.setdiff1d(list(self.zones.rows.values()), records["zone"]):
            self._release(self.zones, Entity.ZONE, int(zone))

    def _release(self, directory: Directory, kind: Entity, row: int) -> None:
        directory.remove(row)
        for listener in self.on_exit:
            listener(kind, row)

    def _make_room(self) -> None:
        if tally.is_crowded(self.arrays.tally):
            self.arrays = self.arrays._replace(tally=tally.rebuilt(self.arrays.tally))
