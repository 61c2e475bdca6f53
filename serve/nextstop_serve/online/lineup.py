"""Which runs are served: one, or two while the users are split between them."""

import asyncio
import contextlib
import functools
import logging
import math
import secrets
import shutil
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from nextstop.checkins.validation.values import make_id
from nextstop.errors import NextstopError
from nextstop.graph.erasure.tombstones import Tombstone, TombstoneMatcher, Tombstones
from nextstop.graph.events import Erasure
from nextstop.storage import engagement_of, identity_of, read_model
from nextstop_serve.online.arm import Arm, knowing
from nextstop_serve.online.experiment import Experiment
from nextstop_serve.online.handover import Handover
from nextstop_serve.online.live_model import LiveModel
from nextstop_serve.online.switching import made_ready, read_run
from nextstop_serve.state.snapshots import Snapshots
from nextstop_serve.state.splits import Split
from nextstop_serve.state.store import CHALLENGER_SNAPSHOT, SNAPSHOT, Store

_TakeOver = Callable[[], Awaitable[None]]
_log = logging.getLogger(__name__)


class Lineup:
    """`arms` has the served run, and then any challenger. Both are told every write."""

    def __init__(self, run: Path, state: Path, store: Store) -> None:
        self._state, self._store, self._started_with = state, store, run.resolve()
        # A restart with the same command keeps to the last switch. Starting with another run is itself a choice.
        store.choose(self._started_with, run := store.chosen_over(self._started_with) or self._started_with)
        self.arms = [self._resumed(run, SNAPSHOT)]
        self.experiment: Experiment | None = None
        self.handover: Handover | None = None
        self.erasing = asyncio.Lock()  # an erasure could not reach the copies of a run that replicas are loading
        if (split := store.split.read()) and split.control == str(run):
            try:
                self.arms.append(self._resumed(Path(split.challenger), CHALLENGER_SNAPSHOT))
                self.experiment = Experiment(split, store.split.totals())
            except NextstopError as error:
                _log.warning("The split is suspended, as its challenger does not load. %s", error)
        else:
            store.split.replace(None)
        self._drop_unused_snapshot()

    @contextlib.asynccontextmanager
    async def prepared(self, run: Path, share: float, writing: asyncio.Lock) -> AsyncIterator[_TakeOver]:
        """Load a run that is to get that share of the users, here and in the replicas. Give the rest of the work.

        That is for the lock of writes, which is held here only to catch up on them.
        """
        stored, is_split = await asyncio.to_thread(read_run, run, self._state), share < 1
        alike = [arm for arm in self.arms[is_split:] if arm.model.run_id == stored.run_id]
        if alike:
            arm = next((each for each in alike if each.run == run), alike[0])
            yield functools.partial(self._take_over, arm, run, share, stored.tombstones)
            return
        model, number, report = await asyncio.to_thread(made_ready, stored, run, self._state)
        del stored
        arm = Arm(run, model, self._store, self._state / (CHALLENGER_SNAPSHOT if is_split else SNAPSHOT))
        async with self.erasing:
            async with writing:
                await asyncio.to_thread(model.replay, self._store, number)
                await asyncio.to_thread(lambda: model.take_feedback(self._store.lists.reported(report)))
                number, report = self._store.last, await asyncio.to_thread(lambda: self._store.lists.last_report)
            handover = self.handover = Handover(await asyncio.to_thread(model.to_model), arm.events)

            async def take_over() -> None:
                events = await asyncio.to_thread(model.catch_up, self._store, number, report)
                handover.hold_events()
                arm.events.extend(events)
                await self._take_over(arm, run, share, ())

            try:
                await handover.wait(self.arms[0].events)
                yield take_over
            finally:
                self.handover = None
                if arm not in self.arms:
                    model.release()

    async def _take_over(self, arm: Arm, run: Path, share: float, forgotten_from_run: Collection[Tombstone]) -> None:
        await (self._split(arm, run, share) if share < 1 else self._serve(arm, run))
        # One that is served already goes on with what it has learned, but without those forgotten from it since.
        if stones := [each for each in forgotten_from_run if each not in arm.model.tombstones]:
            graph, forgotten = arm.model.graph, Tombstones(stones)
            unknown = (each for each in arm.model.reranker.engagement.users if each not in graph.users)
            browsers = Erasure(tuple(each for each in unknown if forgotten.until_s(each) > -math.inf))
            await arm.erase([browsers, *TombstoneMatcher(graph).events(stones)], stones)

    def with_challengers_place(self, row: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return a check-in's row, completed from the challenger if only that knows its place, as a public one."""
        if len(self.arms) == 1 or row.get("latitude") is not None or row.get("longitude") is not None:
            return row
        graph = knowing(poi_id := make_id("poi_id", row["poi_id"]), [arm.model for arm in self.arms]).graph
        if graph is self.arms[0].model.graph or not graph.arrays.places["shared"][place := graph.places.find(poi_id)]:
            return row
        known = graph.descriptions[place]._asdict()
        said = {name: value for name, value in row.items() if value is not None}
        return {name: known[name] for name in ("latitude", "longitude", "category", "name")} | said

    async def end_split(self) -> None:
        await self._serve(self.arms[0], self.arms[0].run)

    async def _serve(self, arm: Arm, run: Path) -> None:
        await asyncio.to_thread(self._store.choose, self._started_with, run)
        await asyncio.to_thread(self._store.split.replace, None)
        if arm is not self.arms[0]:
            self.arms[0].snapshots.discard()
        if arm in self.arms[1:]:
            arm.snapshots = Snapshots(self._state / SNAPSHOT, arm.model.run_id, self._store)
            await asyncio.to_thread(arm.write_snapshot)
        arm.run, self.experiment = run, None
        self._line_up(arm)

    async def _split(self, challenger: Arm, run: Path, share: float) -> None:
        known = self.experiment.split if self.experiment and challenger in self.arms else None
        if known and (known.challenger, known.share) == (str(run), share):
            return
        split = Split(
            str(self.arms[0].run), str(run), share, known.salt if known else secrets.token_bytes(16), time.time()
        )
        await asyncio.to_thread(self._store.split.replace, split)
        if not known:
            challenger.snapshots.discard()
        challenger.run, self.experiment = run, Experiment(split, {})
        self._line_up(self.arms[0], challenger)
        for arm in self.arms:
            arm.counted_from = arm.events.end

    def _line_up(self, *arms: Arm) -> None:
        for leaving in set(self.arms) - set(arms):
            leaving.model.release()
        self.arms = list(arms)
        self._drop_unused_snapshot()

    def _drop_unused_snapshot(self) -> None:
        """No erasure would reach it."""
        if len(self.arms) == 1:
            shutil.rmtree(self._state / CHALLENGER_SNAPSHOT, ignore_errors=True)

    def _resumed(self, run: Path, snapshot: str) -> Arm:
        run_id, forgotten = identity_of(run)
        found = Snapshots(self._state / snapshot, run_id, self._store).read()
        model, number = found or (read_model(run), 0)
        has_erased = (live := LiveModel(model)).replay(self._store, number, forgotten)
        live.take_feedback([*(engagement_of(run) if found else ()), *self._store.lists.reported()])
        arm = Arm(run, live, self._store, self._state / snapshot, number)
        if found and has_erased:  # the process may have ended in the middle of an erasure
            arm.write_snapshot(replace_erased=True)
        return arm
