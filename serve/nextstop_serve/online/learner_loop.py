"""The follower of the graph actor that learns."""

import asyncio
import functools
import gc
import os
from concurrent.futures import ThreadPoolExecutor

from nextstop.learning import Model
from nextstop_serve.online.event_log import LEARNER, POLL_S
from nextstop_serve.online.learner import OnlineLearner
from nextstop_serve.online.live_graph import LiveGraph
from nextstop_serve.online.messages import Cursor
from nextstop_serve.refusal import Refusal

_LEARNER_STEP = 1024  # events


class LearnerLoop:
    """Hands the event log to a learner, and its lessons back. It keeps nothing that a restart would lose but replay."""

    def __init__(self, graph: LiveGraph, learn: bool) -> None:
        self._graph, self._learn = graph, learn
        self._cursor: Cursor | None = None
        self._thread = ThreadPoolExecutor(
            1, initializer=os.nice, initargs=(10,)
        )  # where cores are few, answers go first

    async def step(self) -> bool:
        """Return whether there was anything new."""
        in_background = functools.partial(asyncio.get_running_loop().run_in_executor, self._thread)
        changes = await self._graph.changes(LEARNER, self._cursor, _LEARNER_STEP)
        self._cursor, start = changes.cursor, changes.cursor.number - len(changes.events)
        if changes.start_from:
            await in_background(self._begin, changes.start_from)
        elif not changes.events:
            return False
        await self._graph.learn(start, changes.cursor, await in_background(self.learner.take, changes.events))
        return True

    async def run(self) -> None:
        while True:
            try:
                if not await self.step():
                    await asyncio.sleep(POLL_S)
            except Refusal:
                self._cursor = None  # a lesson may be lost, so start again from what is served
                await asyncio.sleep(POLL_S)

    def _begin(self, model: Model) -> None:
        self.learner = OnlineLearner(model, self._learn)
        gc.collect()  # the one before is in a cycle with its graph
