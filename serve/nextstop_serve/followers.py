"""The two kinds of process that follow the graph actor: replicas, which answer, and the one that learns."""

import asyncio
import contextlib
import uuid
from typing import Self

from nextstop.feed.follower import Follower
from nextstop.model import Model
from nextstop.recommendation import Recommendations, Request, recommend
from nextstop_serve.live_graph import LiveGraph
from nextstop_serve.messages import Changes, Cursor, NewWeights
from nextstop_serve.refusal import Refusal, unavailable

POLL_S = 0.25  # while idle; it bounds how long the feed holds an event
_PATIENCE_S = 15.0  # of a request, while the graph actor restarts
_LEARNER_STEP = 1024  # events


class Replica:
    """A copy of the served model that catches up before it answers. Requests that wait together share one call."""

    def __init__(self, graph: LiveGraph, first: Changes, name: str) -> None:
        self.graph, self._name = graph, name
        self._waiting: list[asyncio.Future[None]] = []
        self._wanted = asyncio.Event()
        self._apply(first)
        # Its own task, begun outside any request: Serve cancels the calls of a request whose client hangs up.
        self.task = asyncio.create_task(self._follow())

    @classmethod
    async def start(cls, graph: LiveGraph) -> Self:
        name = uuid.uuid4().hex
        replica = cls(graph, await graph.changes(name, None), name)
        await replica.recommend(Request("anyone"))  # loads the kernels
        return replica

    async def current(self) -> Follower:
        """The graph, with every write that was acknowledged before this call."""
        self._waiting.append(caught_up := asyncio.get_running_loop().create_future())
        self._wanted.set()
        try:
            async with asyncio.timeout(_PATIENCE_S):
                await caught_up
        except TimeoutError:
            raise unavailable() from None
        return self._follower

    async def recommend(self, request: Request) -> Recommendations:
        return recommend(await self.current(), self._policy, self._run, self._revision, request)

    async def _follow(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(POLL_S):
                    await self._wanted.wait()
            self._wanted.clear()
            waiting, self._waiting = self._waiting, []
            try:
                self._apply(await self.graph.changes(self._name, self._cursor))
            except Refusal:
                self._waiting += [each for each in waiting if not each.done()]
            else:
                for each in waiting:
                    if not each.done():
                        each.set_result(None)

    def _apply(self, changes: Changes) -> None:
        if model := changes.start_from:
            self._follower, self._policy = Follower(model.config, model.snapshot), model.policy()
            self._run, self._revision = model.name, model.revision
        for event in changes.events:
            if isinstance(event, NewWeights):
                self._policy.set_weights(event.weights)
                self._revision = event.revision
            else:
                self._follower.apply(event)
        self._cursor = changes.cursor


class Study:
    """Hands the feed to a learner, and its lessons back. It keeps nothing that a restart would lose but replay."""

    def __init__(self, graph: LiveGraph, learn: bool) -> None:
        self._graph, self._learn = graph, learn
        self._cursor: Cursor | None = None

    async def step(self) -> bool:
        """Return whether there was anything new."""
        changes = await self._graph.changes("learner", self._cursor, _LEARNER_STEP)
        self._cursor, start = changes.cursor, changes.cursor.number - len(changes.events)
        if changes.start_from:
            await asyncio.to_thread(self._begin, changes.start_from)
        elif not changes.events:
            return False
        await self._graph.learn(start, changes.cursor, await asyncio.to_thread(self.learner.take, changes.events))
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
        from nextstop_serve.learner import Learner  # with torch-geometric, which only this process needs

        self.learner = Learner(model, self._learn)
