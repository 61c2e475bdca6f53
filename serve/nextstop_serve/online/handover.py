"""Letting replicas load a run before it is served, so that no request waits while they do."""

import asyncio
import time
from collections.abc import Collection

from nextstop.learning import Model
from nextstop_serve.online.event_log import EventLog
from nextstop_serve.online.messages import Cursor

_PATIENCE_S = 600.0


class Handover:
    """`model` is the run as of the start of its event log."""

    def __init__(self, model: Model, events: EventLog) -> None:
        self.model, self.start, self._events, self._ready = model, events.cursor, events, set[str]()

    def hear(self, follower: str, cursors: Collection[Cursor]) -> None:
        if self.start in cursors:
            self._ready.add(follower)

    async def wait(self, served: EventLog) -> None:
        """Wait until all replicas that follow the served run have loaded this one."""
        deadline = time.monotonic() + _PATIENCE_S
        while served.awaited_replicas() - self._ready and time.monotonic() < deadline:
            await asyncio.sleep(0.02)

    def hold_events(self) -> None:
        """Have the event log keep all that comes next for the replicas that are ready."""
        for follower in self._ready:
            self._events.read(follower, self.start, None)
