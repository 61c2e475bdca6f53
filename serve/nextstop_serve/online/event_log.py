"""The event log, kept only as long as some follower has yet to read it."""

import asyncio
import time
import uuid
from collections.abc import Iterable

from nextstop_serve.online.messages import Cursor, LiveEvent

POLL_S = 0.25  # how often an idle follower asks, and so about how long the event log holds an event
LEARNER = "learner"  # any other follower is a replica
_PRESENT_S = 3.0  # a replica that has asked within this time counts as running
_ABSENT_S = 30.0  # a follower that has not asked for this long is not waited for
_LONGEST = 200_000  # events; a follower further behind starts again from a snapshot


class EventLog:
    """Events numbered from 0. After a restart or a switch there is a new log, whose numbers begin again."""

    def __init__(self) -> None:
        self._first, self._events = 0, list[LiveEvent]()
        self._id = uuid.uuid4().hex
        self._followers: dict[str, tuple[int, float]] = {}  # how far each has read, and when

    @property
    def end(self) -> int:
        """The number that the next event will get."""
        return self._first + len(self._events)

    @property
    def cursor(self) -> Cursor:
        return Cursor(self._id, self.end)

    def extend(self, events: Iterable[LiveEvent]) -> None:
        self._events.extend(events)

    def read(self, follower: str, cursor: Cursor | None, most: int | None) -> tuple[list[LiveEvent] | None, Cursor]:
        """Return the next events, or None if the reader needs a snapshot, and its cursor after either."""
        events, number = None, self.end
        if cursor and self.is_current(cursor) and (start := cursor.number - self._first) >= 0:
            events = self._events[start : None if most is None else start + most]
            number = cursor.number + len(events)
        now = time.monotonic()
        self._followers = {name: seen for name, seen in self._followers.items() if seen[1] > now - _ABSENT_S}
        self._followers[follower] = number, now
        self._drop_before(max(self._slowest, self.end - _LONGEST))
        return events, Cursor(self._id, number)

    def is_current(self, cursor: Cursor) -> bool:
        return cursor.log_id == self._id

    @property
    def has_learner(self) -> bool:
        return LEARNER in self._followers

    async def wait_for_learner(self, patience_s: float) -> None:
        deadline = time.monotonic() + patience_s
        while not self.has_learner and time.monotonic() < deadline:
            await asyncio.sleep(0.02)

    def replica_lags(self) -> dict[str, int]:
        return {name: self.end - self._followers[name][0] for name in self._replicas(time.monotonic() - _PRESENT_S)}

    def awaited_replicas(self) -> set[str]:
        """Return those that are running, or may only be too busy to ask."""
        return self._replicas(time.monotonic() - _ABSENT_S)

    async def hear_from_replicas(self) -> None:
        """Wait until each that is running has asked twice more, or has stopped.

        The first of those calls may have been on its way already, so only the second is sure to be up to date.
        """
        for _ in range(2):
            now = time.monotonic()
            while self._replicas(time.monotonic() - _PRESENT_S) - self._replicas(now):
                await asyncio.sleep(0.02)

    def _replicas(self, heard_since: float) -> set[str]:
        return {name for name, (_, when) in self._followers.items() if name != LEARNER and when >= heard_since}

    async def purge(self, patience_s: float) -> None:
        """Drop every event so far, once the followers have read them or the patience has run out."""
        end, deadline = self.end, time.monotonic() + patience_s
        while self._slowest < end and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        self._drop_before(end)

    def _drop_before(self, number: int) -> None:
        del self._events[: max(0, number - self._first)]
        self._first = max(self._first, number)

    @property
    def _slowest(self) -> int:
        return min((number for number, _ in self._followers.values()), default=self.end)
