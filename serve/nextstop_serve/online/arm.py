"""A run as it is served: its live model, the event log of its followers, and its snapshots."""

import asyncio
import time
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nextstop.answers import model_version
from nextstop.checkins.records import Checkin
from nextstop.checkins.validation.values import make_id
from nextstop.graph.entities import Entity
from nextstop.graph.erasure.tombstones import Tombstone
from nextstop.learning import Event, GraphReplica
from nextstop_serve.online.event_log import LEARNER, EventLog
from nextstop_serve.online.live_model import LiveModel
from nextstop_serve.online.messages import NOTHING_SCORED, Changes, Cursor, Lesson, NewWeights
from nextstop_serve.state.snapshots import Snapshots
from nextstop_serve.state.store import Store

SNAPSHOT_EVERY_S = 300.0
SNAPSHOT_EVERY_ROWS = 100_000


class Arm:
    """Its event log is a new one, so every follower starts from this model. Change it under the lock of writes."""

    def __init__(self, run: Path, model: LiveModel, store: Store, folder: Path, snapshot_number: int = 0) -> None:
        self.run, self.model, self.events, self._store = run, model, EventLog(), store
        self.snapshots = Snapshots(folder, model.run_id, store)
        self._snapshot_number, self._snapshot_time_s, self._has_learned = snapshot_number, time.monotonic(), False
        self._departures: dict[tuple[Entity, int], int] = {}  # when in the event log each row last became free
        model.graph.on_exit.append(lambda *entity: self._departures.update({entity: self.events.end}))
        self.scores, self.verdicts, self.feedback_verdicts = NOTHING_SCORED, Counter[bool](), Counter[bool]()
        self.learned_to = 0  # the number of the first event that the learner has not been through
        self.counted_from = 0  # and of the first that counts in a split

    @property
    def version(self) -> str:
        return model_version(self.model.name, self.model.policy.revision)

    def changes(self, follower: str, cursors: Collection[Cursor], most: int | None) -> Changes:
        cursor = next(filter(self.events.is_current, cursors), None)
        if follower == LEARNER and cursor and most and cursor.number < self.counted_from:
            most = min(most, self.counted_from - cursor.number)  # so that a lesson counts as a whole, or not at all
        events, cursor = self.events.read(follower, cursor, most)
        return Changes(self.model.to_model() if events is None else None, events or [], cursor)

    def publish(self, *events: Event) -> None:
        for event in events:
            self.model.apply(event)
            self.events.extend([event])

    def publish_checkins(self, checkins: Sequence[Checkin]) -> None:
        self.events.extend(checkins)  # first, so that a user who expires is noted as leaving no sooner than they did
        self.model.apply_all(checkins)

    async def erase(self, events: Sequence[Event], stones: Sequence[Tombstone]) -> None:
        """Apply an erasure to the graph, discovery and the snapshot."""
        start = self.events.end
        self.model.tombstones.extend(stones)
        self.publish(*events)
        if self.departed_since(start) and (atlas := await asyncio.to_thread(self.model.relinked)):
            self.publish(atlas)
        await asyncio.to_thread(self.write_snapshot, replace_erased=True)

    async def learn(self, start: int, cursor: Cursor, lesson: Lesson) -> None:
        """Take what the learner made of the events from number `start` up to `cursor`."""
        model, departed = self.model, self.departed_since(start)
        self.events.extend([model.adopt(each, departed) for each in lesson.embeddings])
        if lesson.atlas:
            self.publish(await asyncio.to_thread(model.without, lesson.atlas, departed))
        if lesson.weights:
            model.policy = NewWeights(lesson.weights, model.policy.revision + sum(lesson.verdicts))
            self.events.extend([model.policy])
        if lesson.feedback_weights:
            self.publish(lesson.feedback_weights)
        self.verdicts.update(lesson.verdicts)
        self.feedback_verdicts.update(lesson.feedback_verdicts)
        self._departures = {entity: number for entity, number in self._departures.items() if number >= start}
        self.scores, self.learned_to = lesson.scores, cursor.number
        self._has_learned |= lesson.changes_the_model

    def ranks_in(self, lesson: Lesson, start: int) -> tuple[list[str], NDArray[np.float64]]:
        """Return the users and ranks of a lesson's check-ins, but for users who have left since event `start`."""
        gone = [row for kind, row in self.departed_since(start) if kind == Entity.USER]
        kept = ~np.isin(lesson.users, gone)
        return [str(self.model.graph.users.ids[user]) for user in lesson.users[kept].tolist()], lesson.ranks[kept]

    def departed_since(self, number: int) -> list[tuple[Entity, int]]:
        return [entity for entity, left_at in self._departures.items() if left_at >= number]

    @property
    def is_snapshot_due(self) -> bool:
        rows = self._store.last - self._snapshot_number
        is_old = time.monotonic() > self._snapshot_time_s + SNAPSHOT_EVERY_S
        return rows >= SNAPSHOT_EVERY_ROWS or (is_old and bool(rows or self._has_learned))

    def write_snapshot(self, replace_erased: bool = False) -> None:
        """The old one has the only stored copy of what was learned online, so it stays until the new one is whole."""
        if not self.snapshots.write(self.model.to_model()) and replace_erased:
            self.snapshots.discard()
        self._snapshot_number, self._snapshot_time_s, self._has_learned = self._store.last, time.monotonic(), False


def knowing(poi_id: str, replicas: Sequence[GraphReplica]) -> GraphReplica:
    """Return the first of the arms' graphs that knows where a place is, or else the control's."""
    places = (each.graph.description(make_id("poi_id", poi_id)) for each in replicas)
    known = (each for each, place in zip(replicas, places, strict=True) if place and place.latitude is not None)
    return next(known, replicas[0])
