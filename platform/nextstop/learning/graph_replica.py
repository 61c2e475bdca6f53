"""A copy of the graph, with its embeddings and feedback, kept current by events."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.choice import Layout, Quotas
from nextstop.candidates.query import Timing
from nextstop.checkins.records import Checkin, Place
from nextstop.checkins.stream import Checkins
from nextstop.config import Config
from nextstop.discovery.atlas import Atlas, unfitted
from nextstop.discovery.links import linked
from nextstop.discovery.visit_history import VisitHistory
from nextstop.features.assemble import FeatureBuffer
from nextstop.features.embedding import EmbeddingBuffer
from nextstop.features.observations import ObservationBuffer, World
from nextstop.feedback import FeedbackWeights, GivenList, Reranker, RerankerState
from nextstop.graph import schema, snapshot
from nextstop.graph.block import Block
from nextstop.graph.entities import Entity
from nextstop.graph.events import Erasure, NewPlace, Removal
from nextstop.graph.graph import Graph
from nextstop.graph.snapshot import GraphSnapshot
from nextstop.learning.events import Event
from nextstop.representation.embeddings import Embeddings, EmbeddingUpdate

_FEWEST_IN_A_BLOCK = 8


class Snapshot(NamedTuple):
    graph: GraphSnapshot
    embeddings: dict[str, NDArray[np.float32]]
    atlas: dict[str, NDArray]
    feedback: RerankerState = RerankerState()


class GraphReplica:
    def __init__(self, config: Config, start: Snapshot | None = None) -> None:
        self.config, self.quotas = config, Quotas.of(config.candidates)
        self._timing = Timing(config.query_time, float(config.discovery.away_days * schema.DAY_S))
        self._left_at: dict[int, int] = {}  # by row: the position at which its last user left
        self.embeddings = Embeddings(config.representation.dimensions)
        self.atlas = Atlas.restored(start.atlas) if start else unfitted()
        self.reranker = Reranker(config.feedback, start.feedback if start else None)
        if start is None:
            self.graph = Graph(config.graph, config.privacy)
        else:
            self.graph = snapshot.restore(start.graph, config.graph, config.privacy)
            self.embeddings.restore(start.embeddings)
        self.graph.on_exit.append(self._forget)

    @property
    def world(self) -> World:
        return World(self.graph, self.embeddings, self.atlas)

    def apply(self, event: Event) -> bool:
        """Return whether the event was news: a repeated check-in is not, nor the erasure of a stranger."""
        if isinstance(event, Checkin):
            self.saw([event.user_id] * (is_news := self.graph.add(event)))
            return is_news
        if isinstance(event, Erasure):
            self.reranker.engagement.erase(event.user_ids)
            return self.graph.erase(*event) > 0
        if isinstance(event, Removal):
            return self.graph.remove(*event) > 0
        if isinstance(event, Place):
            self.graph.edit(event)
        elif isinstance(event, NewPlace):
            self.graph.edit(event.place, keep=True)
        elif isinstance(event, Atlas):
            self.atlas = event.copy()
        elif isinstance(event, GivenList | FeedbackWeights):
            self.reranker.apply(event)
        else:
            self.embeddings.apply(self._without_leavers(event))
        return True

    def apply_all(self, checkins: Checkins | Sequence[Checkin]) -> None:
        """Apply check-ins, as a block if they are enough for that to be faster."""
        if len(checkins) < _FEWEST_IN_A_BLOCK:
            for checkin in checkins:
                self.apply(checkin)
        else:
            (block := Block(self.graph, checkins)).apply()
            self.saw(block.visitors)

    def saw(self, user_ids: Sequence[str]) -> None:
        """Take note that the graph has counted a check-in of each of these users, in this order."""

    def new_buffer(self, rows: int, layout: Layout | None = None) -> ObservationBuffer:
        """Return room for the observations of that many queries, with the usual candidates or a search's."""
        inputs, width = self.config.policy.inputs, sum(layout) if layout else self.quotas.total
        if inputs == "paths":
            return FeatureBuffer(self.quotas, self._timing, rows, width)
        return EmbeddingBuffer(self.quotas, self._timing, inputs, width)

    def relinked(self, atlas: Atlas | None = None) -> Atlas | None:
        """Return the atlas counted again, if there is one. Beside the graph, old counts would show who was erased."""
        if not (atlas := atlas or self.atlas).position:
            return None
        return linked(atlas, VisitHistory.of(self.graph), self.config.discovery.related)

    def snapshot(self) -> Snapshot:
        return Snapshot(snapshot.take(self.graph), self.embeddings.state(), self.atlas.state(), self.reranker.state())

    def release(self) -> None:
        """Call this before dropping it. The graph and its listeners hold each other, and would stay in memory."""
        self.graph.on_exit.clear()

    def _without_leavers(self, update: EmbeddingUpdate) -> EmbeddingUpdate:
        """A user who has left since it was learned may have given their row to another."""
        if update.position is None or not self._left_at or Entity.USER not in update.entities:
            return update
        users = update.entities[Entity.USER]
        gone = [row for row in users.rows.tolist() if self._left_at.get(row, -1) >= update.position]
        return update._replace(entities=update.entities | {Entity.USER: users.without(gone)})

    def _forget(self, kind: Entity, row: int) -> None:
        if kind == Entity.USER:
            self._left_at[row] = self.graph.position
        self.embeddings.forget(kind, row)
        if kind == Entity.PLACE:
            self.atlas.forget(row)
