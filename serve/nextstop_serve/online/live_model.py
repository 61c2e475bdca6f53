"""The model as the graph actor holds it: a run, the live state on top, and what was learned since."""

import itertools
from collections.abc import Collection, Container, Iterable, Sequence
from typing import Any

from nextstop.checkins.places.privacy import FAR_KM
from nextstop.checkins.records import Checkin
from nextstop.discovery.atlas import Atlas
from nextstop.feedback import GivenList
from nextstop.graph.entities import Entity
from nextstop.graph.erasure.removals import RemovedCheckin
from nextstop.graph.erasure.tombstones import Tombstone, TombstoneMatcher, Tombstones
from nextstop.graph.places import km_between
from nextstop.graph.schema import has_visited
from nextstop.learning import Event, GraphReplica, Model
from nextstop.representation.embeddings import EmbeddingRows, EmbeddingUpdate, EntityTables
from nextstop_serve.online.messages import EmbeddingRound, NewWeights
from nextstop_serve.state.records import Record, Records


class LiveModel(GraphReplica):
    def __init__(self, model: Model) -> None:
        super().__init__(model.config, model.snapshot)
        self.name, self.policy = model.name, NewWeights(model.weights, model.revision)
        self.run_id = model.run_id
        self.tombstones = Tombstones(model.tombstones)
        self._word_vectors = model.word_vectors
        self._own = EntityTables(0)
        self._own.restore(model.representation)
        self._shared = {name: value for name, value in model.representation.items() if name.startswith("encoder.")}
        self.graph.on_exit.append(self._own.forget)

    def to_model(self) -> Model:
        return Model(
            name=self.name,
            revision=self.policy.revision,
            config=self.config,
            snapshot=self.snapshot(),
            weights=self.policy.weights,
            representation=self._own.state() | self._shared,
            word_vectors=self._word_vectors,
            tombstones=tuple(self.tombstones),
            run_id=self.run_id,
        )

    def replay(self, store: Records, after: int, forgotten: Collection[Tombstone] = ()) -> bool:
        """Apply the live state, and return whether that erased anyone.

        A restart, a retrained run and a rollback are all this one operation. `forgotten` are the run's tombstones,
        which a snapshot may lack.
        """
        # What an erasure deleted from the store is gone, so whatever must be erased now came with this model.
        matcher, stones = TombstoneMatcher(self.graph), [each for each in forgotten if each not in self.tombstones]
        self.tombstones.extend(stones)
        earlier = Tombstones(self.tombstones)
        moved = _moved(store)

        def is_void(record: Record) -> bool:
            return isinstance(record, Checkin) and self.would_refuse(record, earlier, moved)

        stones_left = len(stones) + len(store.tombstones(after))
        has_erased = stones_left > 0
        for are_stones, records in itertools.groupby(itertools.chain(stones, store.since(after)), _is_tombstone):
            events: Iterable[Any] = itertools.filterfalse(is_void, records)
            if are_stones:
                self.tombstones.extend(stones := list(events))
                events, stones_left = matcher.events(stones), stones_left - len(stones)
            for event in events:
                self.apply(self._event_of(event))
            if are_stones and not stones_left and (atlas := self.relinked()):  # only the last erasure's still shows
                self.apply(atlas)
        for place in () if after else store.places():  # what erased users said of places that remain
            if place.poi_id in self.graph.places or place.private is False:
                self.graph.meet(place)
        return has_erased

    def catch_up(self, store: Records, after: int, after_report: int) -> list[Event]:
        """Apply what was stored since a row's and a report's number, which has no erasure. Return the events."""
        events, moved = list[Event](), _moved(store)
        for record in itertools.chain(store.since(after), store.lists.reported(after_report)):
            assert not isinstance(record, Tombstone)
            if not (isinstance(record, Checkin) and self.would_refuse(record, self.tombstones, moved)):
                self.apply(event := self._event_of(record))
                events.append(event)
        return events

    def take_feedback(self, lists: Iterable[GivenList]) -> None:
        """Count stored lists, after `replay`, but for those of users who were erased since."""
        for each in lists:
            self.apply(each)
        self.reranker.engagement.bury(self.tombstones)

    def would_refuse(self, checkin: Checkin, tombstones: Tombstones, moved: Container[str] = ()) -> bool:
        """Return whether a stored check-in would have been dropped or refused, had this run been served then."""
        is_erased = checkin.time_s <= tombstones.until_s(checkin.user_id)
        return is_erased or (checkin.place.poi_id not in moved and self._is_elsewhere(checkin))

    def _event_of(self, record: Any) -> Event:
        return record.in_graph(self.graph) if isinstance(record, RemovedCheckin) else record

    def _is_elsewhere(self, checkin: Checkin) -> bool:
        """Whether this run has someone else's private place under the id of a stored check-in's, and far from it."""
        graph, known = self.graph, self.graph.description(checkin.place.poi_id)
        if known is None or known.latitude in (None, checkin.place.latitude):
            return False
        record = graph.arrays.places[place := graph.places.find(known.poi_id)]
        is_theirs = record["catalogued"] or has_visited(graph.arrays, graph.users.find(checkin.user_id), place)
        return not (record["shared"] or is_theirs) and km_between(known, checkin.place) > FAR_KM

    def adopt(self, embeddings: EmbeddingRound, departed: Sequence[tuple[Entity, int]]) -> EmbeddingUpdate:
        """Take new embeddings, but for those of entities that have left since the learner saw them."""
        gone = {kind: [row for each, row in departed if each == kind] for kind in Entity}
        gone[Entity.RPOI] = gone[Entity.PLACE]

        def remaining(entities: dict[Entity, EmbeddingRows]) -> dict[Entity, EmbeddingRows]:
            return {kind: rows.without(gone[kind]) for kind, rows in entities.items()}

        update = embeddings.update._replace(entities=remaining(embeddings.update.entities))
        self._own.write(remaining(embeddings.own))
        self._shared = embeddings.shared
        self.apply(update)
        return update

    def without(self, atlas: Atlas, departed: Sequence[tuple[Entity, int]]) -> Atlas:
        """Return the learner's atlas, counted again if any user or place has left since the learner saw them."""
        if not departed:
            return atlas
        atlas = atlas.copy()
        for kind, row in departed:
            if kind == Entity.PLACE:
                atlas.forget(row)
        return self.relinked(atlas) or atlas


def _is_tombstone(record: Record) -> bool:
    return isinstance(record, Tombstone)


def _moved(store: Records) -> set[str]:
    return {edit.poi_id for edit in store.edits() if edit.latitude is not None}
