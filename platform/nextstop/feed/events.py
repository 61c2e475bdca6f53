"""The changes that a graph and its embeddings can undergo, and the numbered list of them."""

from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from nextstop.checkins.records import Checkin, Place
from nextstop.discovery.atlas import Atlas
from nextstop.representation.vectors import VectorUpdate


class Erasure(NamedTuple):
    user_ids: tuple[str, ...]
    private_places: tuple[str, ...] = ()  # theirs, whatever the graph says of them


class NewPlace(NamedTuple):
    """A place that the operator added singly. Unlike a catalogue's or a visitor's, it outlasts its visitors."""

    place: Place


Event = Checkin | Place | NewPlace | Erasure | VectorUpdate | Atlas


_Item = TypeVar("_Item")


class Feed(Generic[_Item]):
    """Events numbered from 0, of which the oldest can be dropped."""

    def __init__(self) -> None:
        self._first = 0
        self._events: list[_Item] = []

    @property
    def end(self) -> int:
        """The number that the next event will get."""
        return self._first + len(self._events)

    def extend(self, events: Iterable[_Item]) -> None:
        self._events.extend(events)

    def since(self, number: int, most: int | None = None) -> list[_Item] | None:
        """The events from that number on, or None if some were dropped: the reader must start from a snapshot."""
        start = number - self._first
        return self._events[start : None if most is None else start + most] if start >= 0 else None

    def drop_before(self, number: int) -> None:
        if number > self._first:
            del self._events[: number - self._first]
            self._first = number
