"""A copy of the graph, with its embeddings and feedback, kept current by events."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.choice import USUAL, Layout, Search
from nextstop.candidates.query import Query
from nextstop.checkins.records import Checkin, Place
from nextstop.config import Config
from nextstop.discovery.atlas import Atlas, unfitted
from nextstop.discovery.links import linked
from nextstop.discovery.visit_history import VisitHistory
from nextstop.features.assemble import FeatureBuffer
from nextstop.features.embedding import EmbeddingBuffer
from nextstop.features.observations import ObservationBuffer, World
from nextstop.feedback import FeedbackWeights, GivenList, Reranker, RerankerState
from nextstop.graph import schema, snapshot
from nextstop.graph.entities import Entity
from nextstop.graph.events import Erasure, NewPlace
from nextstop.graph.graph import Graph
from nextstop.graph.snapshot import GraphSnapshot
from nextstop.learning.events import Event
from nextstop.representation.embeddings import Embeddings


class Snapshot(NamedTuple):
    graph: GraphSnapshot
    embeddings: dict[str, NDArray[np.float32]]
    atlas: dict[str, NDArray]
    feedback: RerankerState = RerankerState()


class GraphReplica:
    def __init__(self, config: Config, start: Snapshot | None = None) -> None:
        self.config = config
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
            return self.graph.add(event)
        if isinstance(event, Erasure):
            self.reranker.engagement.erase(event.user_ids)
            return self.graph.erase(*event) > 0
        if isinstance(event, Place):
            self.graph.edit(event)
        elif isinstance(event, NewPlace):
            self.graph.edit(event.place, keep=True)
        elif isinstance(event, Atlas):
            self.atlas = event.copy()
        elif isinstance(event, GivenList | FeedbackWeights):
            self.reranker.apply(event)
        else:
            self.embeddings.apply(event)
        return True

    def new_buffer(self, rows: int, layout: Layout | None = None) -> ObservationBuffer:
        """Return room for the observations of about that many queries, with the usual candidates or a search's."""
        config, inputs = self.config.candidates, self.config.policy.inputs
        width = sum(layout) if layout else config.total
        return FeatureBuffer(config, rows, width) if inputs == "paths" else EmbeddingBuffer(config, inputs, width)

    def observe(self, query: Query, buffer: ObservationBuffer, search: Search = USUAL) -> None:
        """Add a query's observation to a buffer."""
        if not self.config.query_time:
            last = self.graph.window(query.user)[-1:][["time_s", "utc_offset_s"]].tolist()
            time_s, utc_offset_s = last[0] if last else (self.graph.time_s, 0)
            query = query._replace(time_s=time_s, local_s=time_s + utc_offset_s, gap_s=-1.0)
        # Where a user was weeks ago, and the hour when someone asks about them, say little of their next outing.
        if query.gap_s > self.config.discovery.away_days * schema.DAY_S and not search.vicinity:
            query = query._replace(by_taste=self.atlas.position > 0)
        buffer.add(self.world, query, search)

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

    def _forget(self, kind: Entity, row: int) -> None:
        self.embeddings.forget(kind, row)
        if kind == Entity.PLACE:
            self.atlas.forget(row)
