"""A copy of the graph and its embeddings, kept current by events."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.records import Checkin, Place
from nextstop.config import Config
from nextstop.discovery.atlas import Atlas, unfitted
from nextstop.discovery.history import History
from nextstop.discovery.links import linked
from nextstop.feed.events import Erasure, Event, NewPlace
from nextstop.graph import layout, snapshot
from nextstop.graph.entities import Entity
from nextstop.graph.graph import Graph
from nextstop.graph.snapshot import GraphSnapshot
from nextstop.observation.observer import Sight, look, query_at
from nextstop.observation.query import Query
from nextstop.observation.world import World
from nextstop.representation.vectors import Vectors


class Snapshot(NamedTuple):
    graph: GraphSnapshot
    vectors: dict[str, NDArray[np.float32]]
    atlas: dict[str, NDArray]


class Sighting(NamedTuple):
    """What was seen just before a check-in, and the check-in that followed."""

    position: int
    user: int
    place: int
    sight: Sight
    of_new_places: Sight | None  # for a first visit that is scored: what `new_only` would have seen


class Follower:
    def __init__(self, config: Config, start: Snapshot | None = None) -> None:
        self.config = config
        self.vectors = Vectors(config.representation.dimensions)
        self.atlas = Atlas.restored(start.atlas) if start else unfitted()
        if start is None:
            self.graph = Graph(config.graph, config.privacy)
        else:
            self.graph = snapshot.restore(start.graph, config.graph, config.privacy)
            self.vectors.restore(start.vectors)
        self.graph.on_exit.append(self._forget)

    @property
    def world(self) -> World:
        return World(self.graph, self.vectors, self.atlas)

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
            self.vectors.apply(event)
        return True

    def look(self, query: Query, at_least: int = 0) -> Sight:
        if not self.config.query_time:
            last = self.graph.window(query.user)[-1:][["time_s", "utc_offset_s"]].tolist()
            time_s, utc_offset_s = last[0] if last else (self.graph.time_s, 0)
            query = query._replace(time_s=time_s, local_s=time_s + utc_offset_s)
        return look(self.world, query, self.config.candidates, self.config.policy.inputs, at_least)

    def for_new_places(self, query: Query, says_where: bool = False) -> Query:
        """Where a user was weeks ago, and the hour when someone asks about them, say little of their next outing."""
        last_s = self.graph.window(query.user)["time_s"][-1:]
        is_away = bool((query.time_s - last_s > self.config.discovery.away_days * layout.DAY_S).any())
        return query._replace(new_only=True, by_taste=bool(is_away and not says_where and self.atlas.position > 0))

    def observe_and_apply(self, checkin: Checkin, is_scored: bool = False) -> Sighting | None:
        """Look, then apply. A late or repeated check-in is not looked at: the graph already knows what followed it."""
        graph = self.graph
        if (graph.position % self.config.observe_every and not is_scored) or graph.is_late(checkin):
            self.apply(checkin)
            return None
        query = query_at(graph, checkin.user_id, checkin.time_s, checkin.utc_offset_s)
        sight, of_new_places = self.look(query), None
        if is_scored and not layout.has_visited(graph.arrays, query.user, graph.places.find(checkin.place.poi_id)):
            of_new_places = self.look(self.for_new_places(query))
        if not self.apply(checkin):
            return None
        return Sighting(
            graph.position - 1,
            graph.users.find(checkin.user_id),
            graph.places.find(checkin.place.poi_id),
            sight,
            of_new_places,
        )

    def relinked(self, atlas: Atlas | None = None) -> Atlas | None:
        """The atlas counted again, if there is one. Set against the graph, the old counts would show who was erased."""
        if not (atlas := atlas or self.atlas).position:
            return None
        return linked(atlas, History.of(self.graph), self.config.discovery.related)

    def snapshot(self) -> Snapshot:
        return Snapshot(snapshot.take(self.graph), self.vectors.state(), self.atlas.state())

    def release(self) -> None:
        """Before dropping it. The graph and its listeners hold each other, and would stay in memory for long."""
        self.graph.on_exit.clear()

    def _forget(self, kind: Entity, row: int) -> None:
        self.vectors.forget(kind, row)
        if kind == Entity.PLACE:
            self.atlas.forget(row)
