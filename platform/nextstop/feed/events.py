"""The changes that a graph and its embeddings can undergo, and the numbered list of them."""

from collections.abc import Iterable
from typing import NamedTuple

from nextstop.checkins.records import Checkin, Place
from nextstop.representation.vectors import VectorUpdate


class Erasure(NamedTuple):
    user_id: str


Event = Checkin | Place | Erasure | VectorUpdate


class Feed:
    """Events numbered from 0, of which the oldest can be dropped."""

    def __init__(self, first: int = 0) -> None:
        self._first = first
        self._events: list[Event] = []

    @property
    def end(self) -> int:
        """The number that the next event will get."""
        return self._first + len(self._events)

    def extend(self, events: Iterable[Event]) -> None:
        self._events.extend(events)

    def since(self, number: int) -> list[Event] | None:
        """All events from that number on, or None if some were dropped: the reader must start from a snapshot."""
        return self._events[number - self._first :] if number >= self._first else None

    def drop_before(self, number: int) -> None:
        if number > self._first:
            del self._events[: number - self._first]
            self._first = number
