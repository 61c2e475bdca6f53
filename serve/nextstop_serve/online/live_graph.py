"""The graph actor of the service: the one writer of the live state."""

import asyncio
import contextlib
import logging
import sqlite3
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from nextstop.answers import PlaceStatus, place_status
from nextstop.checkins.records import Place
from nextstop.errors import NextstopError
from nextstop.feedback import GivenList
from nextstop.files.atomic import CannotWriteError
from nextstop.graph.events import NewPlace
from nextstop.graph.intake import Intake
from nextstop.learning import Model
from nextstop_serve.keys import KeyFile
from nextstop_serve.online.arm import Arm, knowing
from nextstop_serve.online.erasure_queue import ErasureQueue
from nextstop_serve.online.experiment import Results
from nextstop_serve.online.lineup import Lineup
from nextstop_serve.online.list_keeper import ListKeeper
from nextstop_serve.online.live_model import LiveModel
from nextstop_serve.online.messages import Cursor, Health, Lesson, News, Status
from nextstop_serve.online.outcomes import Outcomes
from nextstop_serve.online.pulse import Pulse
from nextstop_serve.online.removing import Retention, take_back
from nextstop_serve.online.status import health_of, results_of, status_of
from nextstop_serve.online.traffic import Traffic
from nextstop_serve.refusal import Refusal, checked, refusal_of
from nextstop_serve.state.erasing import erase_from_store
from nextstop_serve.state.records import DamagedStateError
from nextstop_serve.state.store import Store

_LEARNER_PATIENCE_S = 60.0
_Result = TypeVar("_Result")
_log = logging.getLogger(__name__)


class LiveGraph:
    """Writes go one at a time: to disk, then to the graph, then on the event log. Reads do not wait for the disk.

    A refusal is returned, not raised, because Ray may log what is raised and a refusal can quote someone's data.
    """

    def __init__(
        self, run: Path, state: Path, folder: Path = Path(), keys: Path | None = None, keep_days: float | None = None
    ) -> None:
        """The path of a run to switch to starts from `folder`. Replicas get the `keys` from here."""
        self._store, self._state, self._folder = Store(state), state, folder
        self._pulse = Pulse(state, is_writer=True)
        self._pulse.beat()
        self._lineup = Lineup(run, state, self._store)
        self._writing, self._switching = asyncio.Lock(), asyncio.Lock()
        self._lists = ListKeeper(self._store.lists, self._writing)
        self._outcomes = Outcomes(self._store, self._lineup, self._lists)
        self._keys, self._retention = KeyFile(keys) if keys else None, Retention(self._store, keep_days)
        self._traffic: dict[str, Traffic] = {}  # by replica
        self._erasures = ErasureQueue(self._store, self._lineup, self._lists, self._exclusively)
        # The last process may have ended in the middle of an erasure, or a restore may have left the rest of one.
        with contextlib.suppress(sqlite3.Error, OSError, CannotWriteError):
            self._model.tombstones.extend(erase_from_store(self._store, self._model.graph, ())[1])
            self._store.scrub()

    @property
    def _arms(self) -> list[Arm]:
        return self._lineup.arms

    @property
    def _model(self) -> LiveModel:
        """The one that writes are checked against."""
        return self._arms[0].model

    async def changes(
        self, follower: str, cursors: Collection[Cursor], most: int | None = None, traffic: Traffic | None = None
    ) -> News:
        if traffic:
            self._traffic[follower] = traffic
        split = self._lineup.experiment.split if self._lineup.experiment else None
        if handover := self._lineup.handover:
            handover.hear(follower, cursors)
        arms = [arm.changes(follower, cursors, most) for arm in self._arms]
        return News(
            arms,
            split,
            self._pulse.value,
            handover.start if handover else None,
            self._keys.roles if self._keys else None,
        )

    async def incoming(self, start: Cursor) -> Model | None:
        """Return the run that the news has announced, unless that is over."""
        handover = self._lineup.handover
        return handover.model if handover and handover.start == start else None

    async def status(self) -> Status:
        return status_of(self._store, self._lineup)

    async def experiment(self) -> Results:
        return await results_of(self._lineup)

    async def health(self) -> Health:
        return await health_of(self._store, self._lineup, self._traffic)

    async def switch(self, path: str, share: float = 1.0) -> Status | Refusal:
        """Give a run a share of the users. Writes go on while it loads, and wait only while it catches up on them."""
        async with self._switching:
            try:
                async with self._lineup.prepared((self._folder / path).resolve(), share, self._writing) as take_over:
                    if refusal := await self._exclusively(take_over):
                        return refusal
            except (NextstopError, OSError, ValueError, sqlite3.Error) as error:
                return Refusal(422, f"{error} The service goes on with {self._arms[0].run}.")
            for challenger in self._arms[1:] if self._arms[0].events.has_learner else ():
                await challenger.events.wait_for_learner(_LEARNER_PATIENCE_S)  # so that it scores the next check-in
            return await self.status()

    async def end_split(self) -> Status | Refusal:
        async with self._switching:
            return await self._exclusively(self._lineup.end_split) or await self.status()

    async def check_in(self, rows: Sequence[Mapping[str, Any]]) -> int | Refusal:
        """Store all or none, and return how many were new. Those dated before their user's erasure are not."""

        async def write() -> int:
            intake = Intake(self._model.graph, self._model.tombstones)
            taken = checked(rows, lambda row: intake.checkin(**self._lineup.with_challengers_place(row)), "checkins")
            self._retention.note(checkins := list(filter(None, taken)))
            in_graph = set(filter(self._model.graph.is_duplicate, checkins))
            stored = await asyncio.to_thread(self._store.add_checkins, checkins, in_graph or ())
            new = [each for each in stored if each not in in_graph] if in_graph else stored
            self._arms[0].publish_checkins(new)
            for arm in self._arms[1:]:
                arm.publish_checkins(
                    [each for each in stored if not arm.model.would_refuse(each, arm.model.tombstones)]
                )
            # Repeated ones too, in case the last try ended here.
            await self._outcomes.add(self._model.reranker.engagement.earned(checkins))
            return len(new)

        return await self._exclusively(write)

    async def keep_lists(self, lists: Sequence[GivenList]) -> None:
        await self._lists.keep(each for each in lists if not each.is_erased(self._model.tombstones))

    async def feedback(self, rows: Sequence[Mapping[str, Any]]) -> int | Refusal:
        """Store all or none, and return how many of the rows had anything new."""
        return await self._exclusively(lambda: self._outcomes.report(rows))

    async def lists_to_replay(self) -> list[GivenList]:
        """Return the latest lists with feedback, for a learner that begins."""
        async with self._writing:
            with contextlib.suppress(sqlite3.Error):
                return await asyncio.to_thread(self._store.lists.latest, self._model.config.feedback.capacity)
        return []

    async def remove(self, rows: Sequence[Mapping[str, Any]]) -> int | Refusal:
        """Take back all or none, and return how many were known."""

        async def write() -> int:
            intake = Intake(self._model.graph, self._model.tombstones)
            return await take_back(self._store, self._arms, checked(rows, lambda row: intake.named(**row), "checkins"))

        return await self._exclusively(write)

    async def edit(self, rows: Sequence[Mapping[str, Any]], is_catalogue: bool = False) -> list[PlaceStatus] | Refusal:
        """Add or correct places, all or none, and return each as it then is. A catalogue's outlast their visitors."""

        async def write() -> list[PlaceStatus]:
            models = [arm.model for arm in self._arms]
            intakes: dict[object, Intake] = {model: Intake(model.graph, model.tombstones) for model in models}
            edits = checked(rows, lambda row: intakes[knowing(row["poi_id"], models)].edit(**row), "places")
            if is_catalogue:  # also those that a check-in brought first
                edits = [
                    NewPlace(each) if isinstance(each, Place) and each.latitude is not None else each for each in edits
                ]
            await asyncio.to_thread(self._store.add_edits, edits)
            for arm in self._arms:
                arm.publish(*edits)
            return [place_status(knowing(row["poi_id"], models).graph, row["poi_id"]) for row in rows]

        return await self._exclusively(write)

    async def erase(self, user_id: str) -> bool | Refusal:
        return await self._erasures.erase(user_id)

    async def learn(self, start: int, cursor: Cursor, lesson: Lesson) -> None:
        """Take what the learner made of an arm's events, from number `start` up to `cursor`."""
        is_write = lesson.changes_the_model or bool(self._lineup.experiment and len(lesson.ranks))
        # Like a write, or a fit of discovery and an erasure's recount of it could each undo the other.
        async with self._writing if is_write else contextlib.nullcontext():
            for number, arm in enumerate(self._arms):
                if not arm.events.is_current(cursor):
                    continue
                if (experiment := self._lineup.experiment) and is_write and start >= arm.counted_from:
                    with contextlib.suppress(sqlite3.Error):  # writes report a full disk
                        await self._outcomes.add((), experiment.of_ranks(number, *arm.ranks_in(lesson, start)))
                await arm.learn(start, cursor, lesson)
                if lesson.changes_the_model:
                    self._pulse.beat()

    async def keep_house(self, snapshot_now: bool = False) -> None:
        """Delete what has expired, and write the snapshots that are due. Call it every few seconds."""
        await self._lists.flush()
        if self._retention.is_due and not self._switching.locked():  # a run that is loading has the old ones
            async with self._switching:
                await self._exclusively(lambda: self._retention.expire(self._arms))
        async with self._writing:
            with contextlib.suppress(sqlite3.Error):
                await asyncio.to_thread(
                    self._store.lists.expire, self._model.config.feedback.open_lists, self._retention.limit_s
                )
            for arm in self._arms:
                arm.model.reranker.engagement.expire(time.time())
                if snapshot_now or arm.is_snapshot_due:
                    await asyncio.to_thread(arm.write_snapshot)

    async def close(self) -> None:
        await self.keep_house(snapshot_now=bool(self._store.last or self._store.lists.last_report))
        async with self._writing:
            self._store.close()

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
                    return refusal_of(error)
                except sqlite3.DatabaseError as error:
                    _log.error("The database is damaged: %s", error)
                    return Refusal(507, str(DamagedStateError(self._state, error)))
                finally:
                    self._pulse.beat()

        # A caller who hangs up must not stop a write between the disk and the graph.
        return await asyncio.shield(locked())
