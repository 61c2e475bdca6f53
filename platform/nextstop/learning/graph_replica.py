"""A copy of the graph and its embeddings, kept current by events."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.filters import Query
from nextstop.checkins.records import Checkin, Place
from nextstop.config import Config
from nextstop.discovery.atlas import Atlas, unfitted
from nextstop.discovery.links import linked
from nextstop.discovery.visit_history import VisitHistory
from nextstop.features.assemble import FeatureBuffer
from nextstop.features.embedding import EmbeddingBuffer
from nextstop.features.observations import ObservationBuffer, World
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


class GraphReplica:
    def __init__(self, config: Config, start: Snapshot | None = None) -> None:
        self.config = config
        self.embeddings = Embeddings(config.representation.dimensions)
        self.atlas = Atlas.restored(start.atlas) if start else unfitted()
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
            return self.graph.erase(*event) > 0
        if isinstance(event, Place):
            self.graph.edit(event)
        elif isinstance(event, NewPlace):
            self.graph.edit(event.place, keep=True)
        elif isinstance(event, Atlas):
            self.atlas = event.copy()
        else:
            self.embeddings.apply(event)
        return True

    def new_buffer(self, rows: int, at_least: int = 0) -> ObservationBuffer:
        """Return room for the observations of about that many queries, each with `at_least` so many candidates."""
        config, inputs = self.config.candidates, self.config.policy.inputs
        width = max(config.total, at_least)
        return FeatureBuffer(config, rows, width) if inputs == "paths" else EmbeddingBuffer(config, inputs, width)

    def observe(self, query: Query, buffer: ObservationBuffer) -> None:
        """Add a query's observation to a buffer."""
        if not self.config.query_time:
            last = self.graph.window(query.user)[-1:][["time_s", "utc_offset_s"]].tolist()
            time_s, utc_offset_s = last[0] if last else (self.graph.time_s, 0)
            query = query._replace(time_s=time_s, local_s=time_s + utc_offset_s)
        buffer.add(self.world, query)

    def for_new_places(self, query: Query, says_where: bool = False) -> Query:
        """Narrow a query to new places. For a user who has been away for weeks, hour and position say little."""
        last_s = self.graph.window(query.user)["time_s"][-1:]
        is_away = bool((query.time_s - last_s > self.config.discovery.away_days * schema.DAY_S).any())
        return query._replace(new_only=True, by_taste=bool(is_away and not says_where and self.atlas.position > 0))

    def relinked(self, atlas: Atlas | None = None) -> Atlas | None:
        """Return the atlas counted again, if there is one. Beside the graph, old counts would show who was erased."""
        if not (atlas := atlas or self.atlas).position:
            return None
        return linked(atlas, VisitHistory.of(self.graph), self.config.discovery.related)

    def snapshot(self) -> Snapshot:
        return Snapshot(snapshot.take(self.graph), self.embeddings.state(), self.atlas.state())

    def release(self) -> None:
        """Call this before dropping it. The graph and its listeners hold each other, and would stay in memory."""
        self.graph.on_exit.clear()

    def _forget(self, kind: Entity, row: int) -> None:
        self.embeddings.forget(kind, row)
        if kind == Entity.PLACE:
            self.atlas.forget(row)
