"""A follower of the graph actor that answers requests."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from nextstop.answers import Question, Recommendations, Request, answer, ask, model_version, warm_up
from nextstop.errors import NextstopError
from nextstop.learning import GraphReplica
from nextstop_serve.online.event_log import POLL_S
from nextstop_serve.online.live_graph import LiveGraph
from nextstop_serve.online.messages import Cursor, NewWeights
from nextstop_serve.online.traffic import Traffic
from nextstop_serve.refusal import Refusal, unavailable

_PATIENCE_S = 15.0  # of a request, while the graph actor restarts or another run is taken over
_PLACES_AT_ONCE = 16_000  # of a batch: candidates, and ten for each place to describe


class Replica:
    """A copy of the served model that catches up before it answers. Requests that wait together share one call."""

    def __init__(self, graph: LiveGraph) -> None:
        self.graph, self._name, self.traffic = graph, uuid.uuid4().hex[:8], Traffic()
        self._cursor: Cursor | None = None
        self._reported = 0  # how many of its requests the graph actor knows of
        self._waiting: list[asyncio.Future[None]] = []
        self._asked: dict[asyncio.Future[Recommendations], Question] = {}
        self._wanted = asyncio.Event()
        self._graph_replica: GraphReplica
        self.task: asyncio.Task[None]

    @classmethod
    async def start(cls, graph: LiveGraph) -> Self:
        await (replica := cls(graph))._catch_up()
        # Its own task, begun outside any request: Serve cancels the calls of a request whose client hangs up.
        replica.task = asyncio.create_task(replica._follow())
        warm_up(replica._graph_replica, replica._policy)
        return replica

    async def current(self) -> GraphReplica:
        """The graph, with every write that was acknowledged before this call."""
        self._waiting.append(caught_up := asyncio.get_running_loop().create_future())
        self._wanted.set()
        try:
            async with asyncio.timeout(_PATIENCE_S):
                await caught_up
        except TimeoutError:
            raise unavailable() from None
        return self._graph_replica

    async def recommend(self, request: Request) -> Recommendations:
        # Requests that caught up together all resume before the loop does anything else, and are scored as one batch.
        question, loop = ask(await self.current(), request), asyncio.get_running_loop()
        if not self._asked:
            loop.call_soon(self._answer)
        self._asked[answered := loop.create_future()] = question
        return await answered

    async def recommend_many(self, requests: Sequence[Mapping[str, Any]]) -> list[Recommendations]:
        """Answer a few at a time, so that other callers get their turn. Raise `Refusal` for the first bad one."""
        answers: list[Recommendations] = []
        while len(answers) < len(requests):
            graph, questions, places = await self.current(), list[Question](), 0
            while places < _PLACES_AT_ONCE and (row := len(answers) + len(questions)) < len(requests):
                try:
                    questions.append(question := ask(graph, Request.of(requests[row])))
                except NextstopError as error:
                    raise Refusal(422, str(error), row, "requests") from None
                places += sum(question.search.layout(graph.config.candidates)) + 10 * question.k
            answers += answer(graph, self._policy, model_version(self._run, self._revision), questions)
        return answers

    def _answer(self) -> None:
        asked, self._asked = self._asked, {}
        if not asked:
            return
        try:
            answers = answer(
                self._graph_replica, self._policy, model_version(self._run, self._revision), list(asked.values())
            )
        except Exception as error:
            for future in _pending(asked):
                future.set_exception(error)
        else:
            by_future = dict(zip(asked, answers, strict=True))
            for future in _pending(asked):
                future.set_result(by_future[future])

    async def _follow(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(POLL_S):
                    await self._wanted.wait()
            self._wanted.clear()
            waiting, self._waiting = self._waiting, []
            try:
                await self._catch_up()
            except Refusal:
                self._waiting += _pending(waiting)  # for the next poll
            else:
                for future in _pending(waiting):
                    future.set_result(None)
            if len(waiting) > 2:
                await _let_requests_gather()

    async def _catch_up(self) -> None:
        answered = self.traffic.requests.total()
        changes = await self.graph.changes(
            self._name, self._cursor, None, self.traffic if answered > self._reported else None
        )
        self._answer()  # while the questions still fit the graph
        self._reported = answered
        if model := changes.start_from:
            if self._cursor:
                self._graph_replica.release()
            self._graph_replica = await asyncio.to_thread(GraphReplica, model.config, model.snapshot)
            self._policy = model.policy()
            self._run, self._revision, self._reported = model.name, model.revision, 0  # the actor may be a new one
        for event in changes.events:
            if isinstance(event, NewWeights):
                self._policy.set_weights(event.weights)
                self._revision = event.revision
            else:
                self._graph_replica.apply(event)
        self._cursor = changes.cursor


async def _let_requests_gather() -> None:
    """Under load, pause for about as long as Serve takes to send a batch's answers, so that the next is as large.

    That is a few times as long as looking the batch up, on a machine of any speed.
    """
    start = time.perf_counter()
    await asyncio.sleep(0)  # the batch is looked up here
    await asyncio.sleep(min(3 * (time.perf_counter() - start), 0.1))


def _pending(futures: Iterable[asyncio.Future[Any]]) -> list[asyncio.Future[Any]]:
    """Those whose request has not been given up."""
    return [future for future in futures if not future.done()]
