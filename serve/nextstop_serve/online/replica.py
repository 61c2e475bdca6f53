"""A follower of the graph actor that answers requests."""

import asyncio
import contextlib
import contextvars
import uuid
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from nextstop.answers import Question, Recommendations, Request, answer, ask, model_version, warm_up
from nextstop.checkins.validation.values import make_id
from nextstop.feedback import GivenList
from nextstop.learning import GraphReplica, Model
from nextstop_serve.online.arm import knowing
from nextstop_serve.online.event_log import POLL_S
from nextstop_serve.online.live_graph import LiveGraph
from nextstop_serve.online.messages import Cursor, LiveEvent, NewWeights, in_blocks
from nextstop_serve.online.pulse import Pulse
from nextstop_serve.online.traffic import Traffic
from nextstop_serve.refusal import Refusal, checked, unavailable
from nextstop_serve.state.splits import CONTROL, Split

_PATIENCE_S = 15.0  # of a request, while the graph actor restarts or another run is taken over
_PLACES_AT_ONCE = 16_000  # of a batch: candidates, and ten for each place to describe


class ModelCopy:
    """A replica's copy of one arm's model."""

    def __init__(self, model: Model) -> None:
        self.graph, self._policy = GraphReplica(model.config, model.snapshot), model.policy()
        self._name, self._revision = model.name, model.revision
        weakref.finalize(self, self.graph.release)
        warm_up(self.graph, self._policy)

    def apply(self, events: Sequence[LiveEvent]) -> None:
        for event in in_blocks(events):
            if isinstance(event, list):
                self.graph.apply_all(event)
            elif isinstance(event, NewWeights):
                self._policy.set_weights(event.weights)
                self._revision = event.revision
            else:
                self.graph.apply(event)

    def answer(self, questions: Sequence[Question], keep: Callable[[GivenList], object]) -> list[Recommendations]:
        return answer(self.graph, self._policy, model_version(self._name, self._revision), questions, keep)


_Asked = tuple[ModelCopy, Question]


class Replica:
    """A copy of what is served that catches up on any news before it answers. Waiting requests share one call."""

    def __init__(self, graph: LiveGraph) -> None:
        self._pulse, self._heard = Pulse(None), b""  # and its value at the last news
        self.graph, self._name, self.traffic = graph, uuid.uuid4().hex[:8], Traffic()
        self._cursors: list[Cursor] = []  # these two by arm
        self._copies: list[ModelCopy] = []
        self._split: Split | None = None
        self._loading: tuple[Cursor, asyncio.Task[ModelCopy | None]] | None = None  # a run that is about to be served
        self._reported = 0  # how many of its requests the graph actor knows of
        self._waiting: list[asyncio.Future[None]] = []
        self._asked: dict[asyncio.Future[tuple[Recommendations, asyncio.Task[None] | None]], _Asked] = {}
        self.keys: Mapping[str, str] | None = None  # each one's role, by its digest, if there is a file of keys
        self._wanted = asyncio.Event()
        self.task: asyncio.Task[None]

    @classmethod
    async def start(cls, graph: LiveGraph, state: Path | None = None) -> Self:
        """Return one that has caught up. `state` is the live state's folder, if that is on this machine."""
        await (replica := cls(graph))._catch_up()
        replica._pulse = Pulse(state)  # only now is the graph actor sure to have made it
        # Its own task, begun outside any request: Serve cancels the calls of a request whose client hangs up.
        replica.task = asyncio.create_task(replica._follow())
        return replica

    async def current(self) -> GraphReplica:
        """The graph, with every write that was acknowledged before this call."""
        if self._pulse.value != self._heard:
            await self.hear_from_graph()
        return self._copies[CONTROL].graph

    async def hear_from_graph(self) -> None:
        """Catch up, or raise `Refusal` if the graph actor does not answer in time."""
        self._waiting.append(caught_up := asyncio.get_running_loop().create_future())
        self._wanted.set()
        try:
            async with asyncio.timeout(_PATIENCE_S):
                await caught_up
        except TimeoutError:
            raise unavailable() from None

    async def knowing(self, poi_id: str) -> GraphReplica:
        """The same, but the challenger's if only that has a place."""
        await self.current()
        return knowing(poi_id, [copy.graph for copy in self._copies])

    async def recommend(self, request: Request) -> Recommendations:
        # Requests that caught up together all resume before the loop does anything else, and are scored as one batch.
        await self.current()
        asked, loop = self._ask(request), asyncio.get_running_loop()
        if not self._asked:
            loop.call_soon(self._answer_waiting)
        self._asked[answered := loop.create_future()] = asked
        recommendations, keeping = await answered
        if keeping and "list_id" in recommendations:
            await asyncio.shield(keeping)
        return recommendations

    async def recommend_many(self, requests: Sequence[Mapping[str, Any]]) -> list[Recommendations]:
        """Answer a few at a time, so that other callers get their turn. Raise `Refusal` if any is bad."""
        answers: list[Recommendations] = []
        while len(answers) < len(requests):
            config, asked, places = (await self.current()).quotas, list[_Asked](), 0
            while places < _PLACES_AT_ONCE and (row := len(answers) + len(asked)) < len(requests):
                try:
                    asked += self._checked([requests[row]])
                except Refusal:
                    self._checked(requests)  # to name them all. A question holds only until the next write
                    raise
                places += sum(asked[-1][1].search.layout(config)) + 10 * asked[-1][1].k
            some, keeping = self._answer(asked)
            answers += some
            await (asyncio.shield(keeping) if keeping else asyncio.sleep(0))
        return answers

    def _checked(self, requests: Sequence[Mapping[str, Any]]) -> list[_Asked]:
        return checked(requests, lambda each: self._ask(Request.of(each)), "requests")

    def _ask(self, request: Request) -> _Asked:
        copy = self._copies[self._split.arm_of(make_id("user_id", request.user_id)) if self._split else CONTROL]
        return copy, ask(copy.graph, request)

    def _answer(self, asked: Sequence[_Asked]) -> tuple[list[Recommendations], asyncio.Task[None] | None]:
        """The answers, and the storing of their lists, which must be done before an app can have their ids."""
        lists = list[GivenList]()
        by_copy = {
            copy: iter(copy.answer([question for each, question in asked if each is copy], lists.append))
            for copy in self._copies
        }
        keeping = asyncio.create_task(self.graph.keep_lists(lists), context=contextvars.Context()) if lists else None
        return [next(by_copy[copy]) for copy, _ in asked], keeping

    def _answer_waiting(self) -> None:
        asked, self._asked = self._asked, {}
        if not asked:
            return
        try:
            answers, keeping = self._answer(list(asked.values()))
        except Exception as error:
            for future in _pending(asked):
                future.set_exception(error)
        else:
            by_future = dict(zip(asked, answers, strict=True))
            for future in _pending(asked):
                future.set_result((by_future[future], keeping))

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

    async def _catch_up(self) -> None:
        answered, known = self.traffic.requests.total(), dict(zip(self._cursors, self._copies, strict=True))
        if self._loading and self._loading[1].done():
            if loaded := self._loading[1].result():
                known[self._loading[0]] = loaded
            else:
                self._loading = None  # to try again
        traffic = self.traffic if answered > self._reported else None
        arms, split, pulse, incoming, self.keys = await self.graph.changes(self._name, list(known), None, traffic)
        self._reported = 0 if any(changes.start_from for changes in arms) else answered  # the actor may be a new one
        by_log = {cursor.log_id: copy for cursor, copy in known.items()}
        copies = [
            await asyncio.to_thread(ModelCopy, model) if model else by_log[cursor.log_id] for model, _, cursor in arms
        ]
        self._answer_waiting()  # while the questions still fit the graph
        for copy, changes in zip(copies, arms, strict=True):
            copy.apply(changes.events)
        self._cursors, self._copies, self._split = [changes.cursor for changes in arms], copies, split
        self._heard = pulse or b""
        if not incoming or incoming.log_id in {cursor.log_id for cursor in self._cursors}:
            self._loading = None
        elif not self._loading or self._loading[0] != incoming:
            self._loading = incoming, asyncio.create_task(self._load(incoming))

    async def _load(self, incoming: Cursor) -> ModelCopy | None:
        with contextlib.suppress(Refusal):
            if model := await self.graph.incoming(incoming):
                return await asyncio.to_thread(ModelCopy, model)
        return None


def _pending(futures: Iterable[asyncio.Future[Any]]) -> list[asyncio.Future[Any]]:
    """Those whose request has not been given up."""
    return [future for future in futures if not future.done()]
