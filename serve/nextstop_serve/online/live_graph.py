"""The graph actor of the service: the one writer of the live state."""

import asyncio
import contextlib
import functools
import logging
import sqlite3
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from nextstop.answers import model_version
from nextstop.checkins.records import Checkin, Place
from nextstop.checkins.validation.values import make_id
from nextstop.errors import NextstopError, UnknownPlaceError
from nextstop.files.atomic import CannotWriteError
from nextstop.graph.entities import Entity
from nextstop.graph.erasure.tombstones import Tombstone, TombstoneMatcher
from nextstop.graph.intake import Intake
from nextstop.learning import Event
from nextstop.storage import identity_of, read_model
from nextstop_serve.online.event_log import EventLog
from nextstop_serve.online.live_model import LiveModel
from nextstop_serve.online.messages import NOTHING_SCORED, Changes, Cursor, Health, Lesson, NewWeights, Status
from nextstop_serve.online.switching import made_ready, read_run
from nextstop_serve.online.traffic import Traffic
from nextstop_serve.refusal import Refusal
from nextstop_serve.state.erasing import erase_from_store
from nextstop_serve.state.records import DamagedStateError
from nextstop_serve.state.snapshots import Snapshots
from nextstop_serve.state.store import Store

SNAPSHOT_EVERY_S = 300.0
SNAPSHOT_EVERY_ROWS = 100_000
_PURGE_PATIENCE_S = 5.0
_Result = TypeVar("_Result")
_log = logging.getLogger(__name__)


class LiveGraph:
    """Writes go one at a time: to disk, then to the graph, then on the event log. Reads do not wait for the disk.

    A refusal is returned, not raised, because Ray may log what is raised and a refusal can quote someone's data.
    """

    def __init__(self, run: Path, state: Path, folder: Path = Path()) -> None:
        """The path of a run to switch to starts from `folder`."""
        self._store, self._state, self._folder = Store(state), state, folder
        self._started_with = run.resolve()
        # A restart with the same command keeps to the last switch. Starting with another run is itself a choice.
        self._store.choose(self._started_with, run := self._store.chosen_over(self._started_with) or self._started_with)
        run_id, forgotten = identity_of(run)
        snapshots = Snapshots(state, run_id, self._store)
        model, number = (found := snapshots.read()) or (read_model(run), 0)
        has_erased = (served := LiveModel(model)).replay(self._store, number, forgotten)
        self._writing, self._switching = asyncio.Lock(), asyncio.Lock()
        self._traffic: dict[str, Traffic] = {}  # by replica
        self._weight_updates = {"taken": 0, "refused": 0}
        self._to_erase: set[str] = set()
        self._next_erasure: asyncio.Task[set[str] | Refusal] | None = None
        self._serve(run, served, snapshots, number)
        # The last life may have ended in the middle of an erasure, or a restore may have left the rest of one.
        if found and has_erased:
            self._write_snapshot(replace_erased=True)
        with contextlib.suppress(sqlite3.Error, OSError, CannotWriteError):
            served.tombstones.extend(erase_from_store(self._store, served.graph, ())[1])
            self._store.scrub()

    def _serve(self, run: Path, model: LiveModel, snapshots: Snapshots, snapshot_number: int) -> None:
        """The event log is a new one, so every follower starts again from this model."""
        self._run, self._model, self._events = run, model, EventLog()
        self._snapshots, self._snapshot_number, self._snapshot_time_s = snapshots, snapshot_number, time.monotonic()
        self._departures: dict[tuple[Entity, int], int] = {}  # when in the event log each row last became free
        model.graph.on_exit.append(lambda *entity: self._departures.update({entity: self._events.end}))
        self._scores, self._learned_to, self._has_learned = NOTHING_SCORED, 0, False

    async def changes(
        self, follower: str, cursor: Cursor | None, most: int | None = None, traffic: Traffic | None = None
    ) -> Changes:
        if traffic:
            self._traffic[follower] = traffic
        events, cursor = self._events.read(follower, cursor, most)
        return Changes(self._model.to_model() if events is None else None, events or [], cursor)

    async def status(self) -> Status:
        model = self._model
        return {
            "live_checkins": self._store.checkins,
            "users": len(model.graph.users),
            "places": len(model.graph.places),
            "run": str(self._run),
            "model_version": model_version(model.name, model.policy.revision),
            "weight_updates": dict(self._weight_updates),
            "learner_lag": self._events.end - self._learned_to,
            **self._scores,
        }

    async def health(self) -> Health:
        """It counts every request that was answered before this call, by any replica."""
        lags, graph = self._events.replica_lags(), self._model.graph
        await self._events.hear_from_replicas()
        age_s = max(0.0, time.time() - graph.time_s) if graph.position else None
        return Health(await self.status(), list(self._traffic.values()), lags, age_s)

    async def switch(self, path: str) -> Status | Refusal:
        """Serve another run. Writes go on while it loads, and wait only while it takes those that came meanwhile."""

        async def take_over() -> Status:
            await asyncio.to_thread(model.replay, self._store, number)
            await asyncio.to_thread(self._store.choose, self._started_with, run)
            self._snapshots.discard()
            self._model.release()
            self._serve(run, model, Snapshots(self._state, model.run_id, self._store), 0)
            return await self.status()

        async def carry_on(forgotten: Sequence[Tombstone]) -> Status:
            """With what was learned online, and without those who have been forgotten from the run meanwhile."""
            await asyncio.to_thread(self._store.choose, self._started_with, run)
            self._run = run
            if stones := [each for each in forgotten if each not in self._model.tombstones]:
                await self._carry_out(TombstoneMatcher(self._model.graph).events(stones), stones)
            return await self.status()

        async with self._switching:
            try:
                stored = await asyncio.to_thread(read_run, run := (self._folder / path).resolve(), self._state)
                if stored.run_id == self._model.run_id:
                    return await self._exclusively(functools.partial(carry_on, stored.tombstones))
                model, number = await asyncio.to_thread(made_ready, stored, run, self._state)
            except (NextstopError, OSError, ValueError) as error:
                return Refusal(422, f"{error} The service goes on with {self._run}.")
            return await self._exclusively(take_over)

    async def check_in(self, rows: Sequence[Mapping[str, Any]]) -> int | Refusal:
        """Store all or none, and return how many were new. Those dated before their user's erasure are not."""

        async def write() -> int:
            intake, checkins = Intake(self._model.graph, self._model.tombstones), list[Checkin]()
            for index, row in enumerate(rows):
                try:
                    checkins += filter(None, [intake.checkin(**row)])
                except NextstopError as error:
                    raise Refusal(422, str(error), row=index) from None
            in_graph = set(filter(self._model.graph.is_duplicate, checkins))
            new = await asyncio.to_thread(self._store.add_checkins, checkins, in_graph)
            self._publish(*new)
            return len(new)

        return await self._exclusively(write)

    async def edit(self, poi_id: str, columns: Mapping[str, Any]) -> Place | Refusal:
        """Add or correct a place, and return its whole description."""

        async def write() -> Place:
            graph = self._model.graph
            edit = Intake(graph, self._model.tombstones).edit(poi_id, **columns)
            await asyncio.to_thread(self._store.add_edit, edit)
            self._publish(edit)
            return graph.descriptions[graph.places.find(make_id("poi_id", poi_id))]

        return await self._exclusively(write)

    async def erase(self, user_id: str) -> bool | Refusal:
        """Return whether the user was known. An unknown one is noted all the same: another run may have them.

        Erasures that wait together are carried out as one, which takes little longer than a single one.
        """
        self._to_erase.add(user_id)
        self._next_erasure = self._next_erasure or asyncio.create_task(self._erase_waiting())
        known = await asyncio.shield(self._next_erasure)
        return known if isinstance(known, Refusal) else user_id in known

    async def _erase_waiting(self) -> set[str] | Refusal:
        async def write() -> set[str]:
            user_ids, self._to_erase, self._next_erasure = sorted(self._to_erase), set(), None
            known = {user_id for user_id in user_ids if user_id in self._model.graph.users}
            erasure, stones = await asyncio.to_thread(erase_from_store, self._store, self._model.graph, user_ids)
            await self._carry_out([erasure], stones)
            await asyncio.to_thread(self._store.scrub)
            return known

        result = await self._exclusively(write)
        await self._events.purge(_PURGE_PATIENCE_S)
        return result

    async def _carry_out(self, events: Sequence[Event], stones: Sequence[Tombstone]) -> None:
        """Apply an erasure to the graph, discovery and the snapshot."""
        start = self._events.end
        self._model.tombstones.extend(stones)
        self._publish(*events)
        if self._departed_since(start) and (atlas := await asyncio.to_thread(self._model.relinked)):
            self._publish(atlas)
        await asyncio.to_thread(self._write_snapshot, replace_erased=True)

    async def learn(self, start: int, cursor: Cursor, lesson: Lesson) -> None:
        """Take what the learner made of the events from number `start` up to `cursor`."""
        changes_the_model = bool(lesson.embeddings or lesson.atlas or lesson.weights)
        # Like a write, or a fit of discovery and an erasure's recount of it could each undo the other.
        async with self._writing if changes_the_model else contextlib.nullcontext():
            if not self._events.is_current(cursor):
                return
            departed = self._departed_since(start)
            self._events.extend([self._model.adopt(each, departed) for each in lesson.embeddings])
            if lesson.atlas:
                self._publish(await asyncio.to_thread(self._model.without, lesson.atlas, departed))
            if lesson.weights:
                self._model.policy = NewWeights(lesson.weights, self._model.policy.revision + sum(lesson.verdicts))
                self._events.extend([self._model.policy])
            for verdict in lesson.verdicts:
                self._weight_updates["taken" if verdict else "refused"] += 1
            self._departures = {entity: number for entity, number in self._departures.items() if number >= start}
            self._scores, self._learned_to = lesson.scores, cursor.number
            self._has_learned |= changes_the_model

    def _departed_since(self, number: int) -> list[tuple[Entity, int]]:
        return [entity for entity, left_at in self._departures.items() if left_at >= number]

    async def keep_snapshot(self, now: bool = False) -> None:
        """Write a snapshot if one is due. Call it every few seconds."""
        async with self._writing:
            rows = self._store.last - self._snapshot_number
            is_old = time.monotonic() > self._snapshot_time_s + SNAPSHOT_EVERY_S
            if now or rows >= SNAPSHOT_EVERY_ROWS or (is_old and (rows or self._has_learned)):
                await asyncio.to_thread(self._write_snapshot)

    async def close(self) -> None:
        await self.keep_snapshot(now=self._store.last > 0)
        async with self._writing:
            self._store.close()

    def _write_snapshot(self, replace_erased: bool = False) -> None:
        """The old one has the only stored copy of what was learned online, so it stays until the new one is whole."""
        if not self._snapshots.write(self._model.to_model(), self._store.last) and replace_erased:
            self._snapshots.discard()
        self._snapshot_number, self._snapshot_time_s, self._has_learned = self._store.last, time.monotonic(), False

    def _publish(self, *events: Event) -> None:
        for event in events:
            self._model.apply(event)
            self._events.extend([event])

    async def _exclusively(self, write: Callable[[], Awaitable[_Result]]) -> _Result | Refusal:
        async def locked() -> _Result | Refusal:
            async with self._writing:
                try:
                    return await write()
                except Refusal as refusal:
                    return refusal
                except (sqlite3.OperationalError, OSError, CannotWriteError) as error:
                    _log.error("A write failed: %s", error)
                    return Refusal(507, f"The live state cannot be written: {error}. Make room, then send this again.")
                except NextstopError as error:
                    return Refusal(404 if isinstance(error, UnknownPlaceError) else 422, str(error))
                except sqlite3.DatabaseError as error:
                    _log.error("The database is damaged: %s", error)
                    return Refusal(507, str(DamagedStateError(self._state, error)))

        # A caller who hangs up must not stop a write between the disk and the graph.
        return await asyncio.shield(locked())
