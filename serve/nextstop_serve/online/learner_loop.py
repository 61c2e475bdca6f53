"""The follower of the graph actor that learns."""

import asyncio
import functools
import gc
import os
from concurrent.futures import ThreadPoolExecutor

from nextstop_serve.online.event_log import LEARNER, POLL_S
from nextstop_serve.online.learner import OnlineLearner
from nextstop_serve.online.live_graph import LiveGraph
from nextstop_serve.online.messages import Cursor
from nextstop_serve.refusal import Refusal

_LEARNER_STEP = 1024  # events


class LearnerLoop:
    """Hands each arm's event log to a learner, and its lessons back. A restart loses only the replay of check-ins."""

    def __init__(self, graph: LiveGraph, learn: bool) -> None:
        self._graph, self._learn = graph, learn
        self.learners: dict[str, OnlineLearner] = {}  # by the id of their event log
        self._cursors: list[Cursor] = []
        # Where cores are few, answers go first.
        self._thread = ThreadPoolExecutor(1, initializer=os.nice, initargs=(10,))

    async def step(self) -> bool:
        """Return whether there was anything new."""
        in_background = functools.partial(asyncio.get_running_loop().run_in_executor, self._thread)
        arms = (await self._graph.changes(LEARNER, self._cursors, _LEARNER_STEP)).arms
        self._cursors = [changes.cursor for changes in arms]
        if ended := self.learners.keys() - {cursor.log_id for cursor in self._cursors}:
            await in_background(self._end, ended)
        for model, events, cursor in arms:
            if model:
                lists = await self._graph.lists_to_replay()
                await in_background(self._end, {cursor.log_id} & self.learners.keys())
                self.learners[cursor.log_id] = await in_background(OnlineLearner, model, self._learn, lists)
            if model or events:
                lesson = await in_background(self.learners[cursor.log_id].take, events)
                await self._graph.learn(cursor.number - len(events), cursor, lesson)
        return any(model or events for model, events, _ in arms)

    async def run(self) -> None:
        while True:
            try:
                if not await self.step():
                    await asyncio.sleep(POLL_S)
            except Refusal:
                self._cursors = []  # a lesson may be lost, so start again from what is served
                await asyncio.sleep(POLL_S)

    def _end(self, log_ids: set[str]) -> None:
        for log_id in log_ids:
            del self.learners[log_id]
            gc.collect()  # it is in a cycle with its graph
