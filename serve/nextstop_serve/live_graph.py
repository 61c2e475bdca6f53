"""The graph actor of the service: the one writer of the live state."""

import asyncio
import contextlib
import logging
import sqlite3
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from nextstop.checkins.records import Place
from nextstop.errors import NextstopError
from nextstop.feed.events import Erasure, Event
from nextstop.feed.intake import Intake, UnknownPlaceError
from nextstop.graph.entities import Entity
from nextstop.model import Model
from nextstop.recommendation import model_version
from nextstop_serve.feed import LiveFeed
from nextstop_serve.messages import NOTHING_SCORED, Changes, Cursor, Health, Lesson, NewWeights, Status
from nextstop_serve.refusal import Refusal
from nextstop_serve.served import ServedModel
from nextstop_serve.snapshots import Snapshots
from nextstop_serve.store import Store
from nextstop_serve.switching import made_ready
from nextstop_serve.traffic import Traffic

SNAPSHOT_EVERY_S = 300.0
SNAPSHOT_EVERY_ROWS = 100_000
_PURGE_PATIENCE_S = 5.0
_Result = TypeVar("_Result")
_log = logging.getLogger(__name__)


class LiveGraph:
    """Writes go one at a time: to disk, then to the graph, then on the feed. Reads do not wait for the disk.

    A refusal is returned, not raised, because Ray may log what is raised and a refusal can quote someone's data.
    """

    def __init__(self, run: Path, state: Path, folder: Path = Path()) -> None:
        """The path of a run to switch to starts from `folder`."""
        self._store, self._state, self._folder = Store(state), state, folder
        self._started_with = run.resolve()
        # A restart with the same command keeps to the last switch. Starting with another run is itself a choice.
        self._store.choose(self._started_with, run := self._store.chosen_over(self._started_with) or self._started_with)
        snapshots = Snapshots(state, run, self._store)
        model, number = snapshots.read() or (Model.read(run), 0)
        (served := ServedModel(model)).replay(self._store, after=number)
        with contextlib.suppress(sqlite3.Error):  # in case the last life ended in the middle of an erasure
            self._store.scrub()
        self._writing, self._switching = asyncio.Lock(), asyncio.Lock()
        self._traffic: dict[str, Traffic] = {}  # by replica
        self._weight_updates = {"taken": 0, "refused": 0}
        self._serve(run, served, snapshots, number)

    def _serve(self, run: Path, model: ServedModel, snapshots: Snapshots, snapshot_number: int) -> None:
        """The feed is a new one, so every follower starts again from this model."""
        self._run, self._model, self._feed = run, model, LiveFeed()
        self._snapshots, self._snapshot_number, self._snapshot_time_s = snapshots, snapshot_number, time.monotonic()
        self._departures: dict[tuple[Entity, int], int] = {}  # when in the feed each row last became free
        model.graph.on_exit.append(lambda *entity: self._departures.update({entity: self._feed.end}))
        self._scores, self._learned_to = NOTHING_SCORED, 0

    async def changes(
        self, follower: str, cursor: Cursor | None, most: int | None = None, traffic: Traffic | None = None
    ) -> Changes:
        if traffic:
            self._traffic[follower] = traffic
        events, cursor = self._feed.read(follower, cursor, most)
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
            "learner_lag": self._feed.end - self._learned_to,
            **self._scores,
        }

    async def health(self) -> Health:
        """It counts every request that was answered before this call, by any replica."""
        lags, graph = self._feed.replica_lags(), self._model.graph
        await self._feed.hear_from_replicas()
        age_s = max(0.0, time.time() - graph.time_s) if graph.position else None
        return Health(await self.status(), list(self._traffic.values()), lags, age_s)

    async def switch(self, path: str) -> Status | Refusal:
        """Serve another run. Writes go on while it loads, and wait only while it takes those that came meanwhile."""

        async def write() -> Status:
            await asyncio.to_thread(model.replay, self._store, number)
            self._snapshots.discard()
            await asyncio.to_thread(self._store.choose, self._started_with, run)
            self._model.release()
            self._serve(run, model, snapshots, 0)
            return await self.status()

        async with self._switching:
            try:
                run = (self._folder / path).resolve()
                model, number = await asyncio.to_thread(made_ready, run, self._state)
                snapshots = await asyncio.to_thread(Snapshots, self._state, run, self._store)
            except (NextstopError, OSError, ValueError) as error:
                return Refusal(422, f"{error} The service goes on with {self._run}.")
            return await self._exclusively(write)

    async def check_in(self, rows: Sequence[Mapping[str, Any]]) -> int | Refusal:
        """Store all or none, and return how many were new."""

        async def write() -> int:
            intake, checkins = Intake(self._model.graph), []
            for index, row in enumerate(rows):
                try:
                    checkins.append(intake.checkin(**row))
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
            edit = Intake(self._model.graph).edit(poi_id, **columns)
            await asyncio.to_thread(self._store.add_edit, edit)
            self._publish(edit)
            return self._model.graph.description(edit.poi_id) or edit

        return await self._exclusively(write)

    async def erase(self, user_id: str) -> bool | Refusal:
        """Return whether the user was known. An unknown one is noted all the same: another run may have them."""

        async def write() -> bool:
            graph = self._model.graph
            personal, was_known = graph.personal_places(user_id), user_id in graph.users
            private = {each for each in personal if graph.privacy.stated(graph.descriptions[graph.places.find(each)])}
            self._snapshots.discard()
            await asyncio.to_thread(self._store.erase, user_id, personal, private)
            self._publish(Erasure(user_id))
            if atlas := await asyncio.to_thread(self._model.relinked):
                self._publish(atlas)
            await self._write_snapshot()  # it has the only stored copy of what was learned online
            await asyncio.to_thread(self._store.scrub)
            return was_known

        result = await self._exclusively(write)
        await self._feed.purge(_PURGE_PATIENCE_S)
        return result

    async def learn(self, start: int, cursor: Cursor, lesson: Lesson) -> None:
        """Take what the learner made of the events from number `start` up to `cursor`."""
        if not self._feed.is_current(cursor):
            return
        self._departures = {entity: number for entity, number in self._departures.items() if number >= start}
        self._feed.extend([self._model.adopt(each, list(self._departures)) for each in lesson.embeddings])
        if lesson.atlas:
            self._feed.extend([self._model.adopt_atlas(lesson.atlas, list(self._departures))])
        if lesson.weights:
            self._model.policy = NewWeights(lesson.weights, self._model.policy.revision + sum(lesson.verdicts))
            self._feed.extend([self._model.policy])
        for verdict in lesson.verdicts:
            self._weight_updates["taken" if verdict else "refused"] += 1
        self._scores, self._learned_to = lesson.scores, cursor.number

    async def keep_snapshot(self, now: bool = False) -> None:
        """Write a snapshot if one is due. Call it every few seconds."""
        async with self._writing:
            rows = self._store.last - self._snapshot_number
            if (
                now
                or rows >= SNAPSHOT_EVERY_ROWS
                or (rows and time.monotonic() > self._snapshot_time_s + SNAPSHOT_EVERY_S)
            ):
                await self._write_snapshot()

    async def close(self) -> None:
        await self.keep_snapshot(now=self._store.last > 0)
        async with self._writing:
            self._store.close()

    async def _write_snapshot(self) -> None:
        await asyncio.to_thread(self._snapshots.write, self._model.to_model(), self._store.last)
        self._snapshot_number, self._snapshot_time_s = self._store.last, time.monotonic()

    def _publish(self, *events: Event) -> None:
        for event in events:
            self._model.apply(event)
            self._feed.extend([event])

    async def _exclusively(self, write: Callable[[], Awaitable[_Result]]) -> _Result | Refusal:
        async def locked() -> _Result | Refusal:
            async with self._writing:
                try:
                    return await write()
                except Refusal as refusal:
                    return refusal
                except NextstopError as error:
                    return Refusal(404 if isinstance(error, UnknownPlaceError) else 422, str(error))
                except (sqlite3.OperationalError, OSError) as error:
                    _log.error("A write failed: %s", error)
                    return Refusal(507, f"The live state cannot be written: {error}. Make room, then send this again.")

        # A caller who hangs up must not stop a write between the disk and the graph.
        return await asyncio.shield(locked())
