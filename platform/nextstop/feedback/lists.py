"""A list of suggestions as it was given, with what became of each of its places."""

import json
import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.records import Checkin
from nextstop.checkins.validation.rules import quoted
from nextstop.checkins.validation.values import make_ids
from nextstop.errors import NextstopError, NotFoundError
from nextstop.feedback.config import FeedbackConfig
from nextstop.graph.erasure.tombstones import Tombstones
from nextstop.graph.graph import Graph
from nextstop.graph.schema import DAY_S

LEARNED_PLACES = 10  # of a list, from its top


class Outcome(IntEnum):
    """Bits. A place with any of them was shown, and `SHOWN` is set only if the app has said so."""

    SHOWN = 1
    TAPPED = 2
    DISMISSED = 4
    VISITED = 8


class UnknownListError(NotFoundError):
    def __init__(self, list_id: object) -> None:
        super().__init__(
            f"There is no list {quoted(list_id)}. Give the list_id of an answer to `suggest`. "
            "A list goes when it expires, or when its user is erased."
        )


class GivenList(NamedTuple):
    """The tuples and `outcomes` have an item for each place, in the list's order."""

    list_id: str
    user_id: str
    model_version: str
    at_s: float  # the time that it was asked for
    given_s: float  # by the clock of the machine that gave it
    expires_s: float  # likewise
    places: tuple[str, ...]
    categories: tuple[str, ...]  # their keys; empty for a place that has none
    propensities: tuple[float, ...]  # the chance that each was put in the list
    outcomes: bytes
    inputs: NDArray[np.float16] | None = None  # (up to LEARNED_PLACES, inputs); left out where nothing learns

    @property
    def has_feedback(self) -> bool:
        return any(self.outcomes)

    def is_erased(self, tombstones: Tombstones) -> bool:
        return self.given_s <= tombstones.until_s(self.user_id)

    def number_of(self, outcome: Outcome) -> int:
        return sum(bool(each & outcome) for each in self.outcomes)

    def to_row(self) -> tuple[Any, ...]:
        """Return the fields as text, numbers and bytes, which SQLite and Arrow both take."""
        inputs = None if self.inputs is None else self.inputs.astype("<f2").tobytes()
        return *self[:6], *map(json.dumps, self[6:9]), self.outcomes, inputs

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> Self:
        places, categories, propensities = json.loads(f"[{','.join(row[6:9])}]")
        ids, keys = tuple(map(sys.intern, places)), tuple(map(sys.intern, categories))
        inputs = np.frombuffer(row[10], "<f2").reshape(min(len(ids), LEARNED_PLACES), -1) if row[10] else None
        return cls._make([*row[:6], ids, keys, tuple(propensities), row[9], inputs])

    def with_outcome(self, outcome: Outcome, places: Iterable[str]) -> Self:
        outcomes = bytearray(self.outcomes)
        for poi_id in places:
            if poi_id not in self.places:
                raise NextstopError(f"The place {quoted(poi_id)} was not in the list {quoted(self.list_id)}.")
            outcomes[self.places.index(poi_id)] |= outcome
        return self._replace(outcomes=bytes(outcomes))

    def with_visits(self, checkins: Iterable[Checkin], config: FeedbackConfig) -> Self:
        """Return the list, credited with those of its user's check-ins that were at a shown place soon after it."""
        shown = {poi_id for poi_id, outcome in zip(self.places, self.outcomes, strict=True) if outcome}
        soon = (each for each in checkins if 0 <= each.time_s - self.at_s <= 3600 * config.visit_hours)
        return self.with_outcome(Outcome.VISITED, shown & {each.place.poi_id for each in soon})


def reported(
    given: GivenList, graph: Graph, config: FeedbackConfig, shown: object, tapped: object, dismissed: object
) -> GivenList:
    """Return a list with more feedback added, and with any visits that came before the feedback did."""
    for outcome, places in (Outcome.SHOWN, shown), (Outcome.TAPPED, tapped), (Outcome.DISMISSED, dismissed):
        given = given.with_outcome(outcome, make_ids(outcome.name.lower(), places))
    if not given.has_feedback:
        return given
    later = graph.checkins_of(given.user_id) if graph.last_s(given.user_id) >= given.at_s else ()
    return given.with_visits(later, config)._replace(expires_s=given.given_s + config.keep_days * DAY_S)
