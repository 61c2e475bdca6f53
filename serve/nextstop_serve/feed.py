"""The feed, kept only as long as some follower has yet to read it."""

import asyncio
import time
import uuid

from nextstop.feed.events import Feed
from nextstop_serve.messages import Cursor, LiveEvent

POLL_S = 0.25  # how often an idle follower asks, and so about how long the feed holds an event
_ABSENT_S = 30.0  # a follower that has not asked for this long is not waited for
_LONGEST = 200_000  # events; a follower further behind starts again from a snapshot


class LiveFeed(Feed[LiveEvent]):
    def __init__(self) -> None:
        super().__init__()
        self._life = uuid.uuid4().hex
        self._followers: dict[str, tuple[int, float]] = {}  # how far each has read, and when

    def read(self, follower: str, cursor: Cursor | None, most: int | None) -> tuple[list[LiveEvent] | None, Cursor]:
        """The next events, or None if the follower needs a snapshot of the present, and its cursor after either."""
        events, number = None, self.end
        if cursor and self.is_current(cursor) and (events := self.since(cursor.number, most)) is not None:
            number = cursor.number + len(events)
        now = time.monotonic()
        self._followers = {name: seen for name, seen in self._followers.items() if seen[1] > now - _ABSENT_S}
        self._followers[follower] = number, now
        self.drop_before(max(self._slowest, self.end - _LONGEST))
        return events, Cursor(self._life, number)

    def is_current(self, cursor: Cursor) -> bool:
        return cursor.life == self._life

    async def purge(self, patience_s: float) -> None:
        """Drop every event so far, once the followers have read them or the patience has run out."""
        end, deadline = self.end, time.monotonic() + patience_s
        while self._slowest < end and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        self.drop_before(end)

    @property
    def _slowest(self) -> int:
        return min((number for number, _ in self._followers.values()), default=self.end)
