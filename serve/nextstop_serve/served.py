"""The model as the graph actor holds it: a run, the live state on top, and what was learned since."""

from collections.abc import Sequence

import numpy as np

from nextstop.checkins.records import Place
from nextstop.checkins.rules import MAX_AHEAD_S
from nextstop.discovery.atlas import Atlas
from nextstop.feed.follower import Follower
from nextstop.graph.entities import Entity
from nextstop.model import Model
from nextstop.representation.vectors import Rows, Tables, VectorUpdate
from nextstop_serve.messages import Embeddings, NewWeights
from nextstop_serve.records import HashedErasure, Records


class ServedModel(Follower):
    def __init__(self, model: Model) -> None:
        super().__init__(model.config, model.snapshot)
        self.name, self.policy = model.name, NewWeights(model.weights, model.revision)
        self._word_vectors = model.word_vectors
        self._own = Tables(0)
        self._own.restore(model.representation)
        self._shared = {name: value for name, value in model.representation.items() if name.startswith("encoder.")}
        self.graph.on_exit.append(self._own.forget)

    def to_model(self) -> Model:
        representation = self._own.state() | self._shared
        revision, weights = self.policy.revision, self.policy.weights
        return Model(self.name, revision, self.config, self.snapshot(), weights, representation, self._word_vectors)

    def replay(self, store: Records, after: int) -> None:
        """Apply the live state. A restart, a retrained run and a rollback are all this one operation."""
        # What an erasure deleted from the store is gone, so whatever must be erased now came with the run.
        users, places = list(self.graph.users.rows), list(self.graph.places.rows)
        hashed: dict[bytes, str] = {}
        erasures_left = store.erasures_since(after)
        for record in store.since(after):
            if isinstance(record, HashedErasure):
                hashed = hashed or {store.hash(id_): id_ for id_ in (*users, *places)}
                self._erase(
                    hashed.get(record.user_hash), [hashed[h] for h in record.place_hashes if h in hashed], record.time_s
                )
                erasures_left -= 1
                if not erasures_left and (atlas := self.relinked()):  # each erasure did this; only the last still shows
                    self.apply(atlas)
            else:
                self.apply(record)
        if not after:
            for place in store.places():
                self.graph.meet(place)

    def _erase(self, user_id: str | None, poi_ids: list[str], time_s: float) -> None:
        graph, later = self.graph, []
        if user_id:  # what the run has from after the erasure is a new user's, and stays
            later = [each for each in graph.checkins_of(user_id) if each.time_s > time_s + MAX_AHEAD_S]
            graph.erase(user_id)
        # This run may not know that the places were private, and may have other visitors for them.
        for poi_id in poi_ids:
            if poi_id in graph.places:
                if graph.arrays.places["visitors"][graph.places.find(poi_id)]:
                    graph.edit(Place(poi_id, private=True))
                else:
                    graph.remove_places([poi_id])
        for checkin in later:
            self.apply(checkin)

    def adopt(self, embeddings: Embeddings, departed: Sequence[tuple[Entity, int]]) -> VectorUpdate:
        """Take new embeddings, but for those of entities that have left since the learner saw them."""
        gone = {kind: [row for each, row in departed if each == kind] for kind in Entity}
        gone[Entity.RPOI] = gone[Entity.PLACE]

        def remaining(entities: dict[Entity, Rows]) -> dict[Entity, Rows]:
            keep = {kind: ~np.isin(rows, gone[kind]) for kind, (rows, _) in entities.items()}
            return {kind: Rows(rows[keep[kind]], values[keep[kind]]) for kind, (rows, values) in entities.items()}

        update = embeddings.update._replace(entities=remaining(embeddings.update.entities))
        self._own.write(remaining(embeddings.own))
        self._shared = embeddings.shared
        self.apply(update)
        return update

    def adopt_atlas(self, atlas: Atlas, departed: Sequence[tuple[Entity, int]]) -> Atlas:
        """The same for an atlas."""
        self.apply(atlas)
        for kind, row in departed:
            if kind == Entity.PLACE:
                self.atlas.forget(row)
        if departed:
            self.apply(self.relinked() or atlas)
        return self.atlas.copy()
