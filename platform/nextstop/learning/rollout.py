"""Going through check-ins with a policy: observe before each, then rank, choose, and see how close the choice came."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.choice import Layout, Search
from nextstop.candidates.filters import Filters
from nextstop.candidates.query import query_at
from nextstop.checkins.records import Checkin
from nextstop.features.observations import Observations, widened
from nextstop.graph import schema
from nextstop.graph.entities import Entity
from nextstop.graph.schema import NONE
from nextstop.learning.graph_replica import GraphReplica
from nextstop.policy import RANKED, Experience, Reward


class Actor(Protocol):
    """A policy, or the RLModule around one."""

    def score(self, observations: Observations) -> NDArray[np.float32]:
        """Return the candidates' logits."""

    def explore(self, observations: Observations, positions: NDArray[np.int64]) -> tuple[NDArray, NDArray]:
        """Return the candidates' logits, and the candidate that is chosen in each row."""

    def log_chances(self, seen: Observations, logits: NDArray[np.float32], layout: Layout | None = None) -> NDArray:
        """Return the log of each candidate's chance to be the next check-in."""


class Rollout(NamedTuple):
    experience: Experience | None
    departures: dict[int, int]  # the users who expired or were erased, and the stream's position then


class RolloutBuffer:
    """Applies check-ins to a graph, and keeps what was observed just before each until it is collected."""

    def __init__(self, replica: GraphReplica, reward: Reward) -> None:
        self.replica, self._reward = replica, reward
        self._new_only = Search(Filters(new_only=True), further=replica.config.candidates.total)
        self._begin()
        replica.graph.on_exit.append(self._note_departure)

    def add(self, checkin: Checkin, is_scored: bool = False) -> bool:
        """Apply a check-in, and return whether it was observed. A late one is not: the graph knows what followed it.

        For a first visit that `is_scored`, what a request for new places would have got is observed too.
        """
        replica, graph = self.replica, self.replica.graph
        if (graph.position % replica.config.observe_every and not is_scored) or not graph.is_next(checkin):
            replica.apply(checkin)
            return False
        query, poi_id = query_at(graph, checkin.user_id, checkin.time_s, checkin.utc_offset_s), checkin.place.poi_id
        replica.observe(query, self._observations)
        if is_scored and not schema.has_visited(graph.arrays, query.user, graph.places.find(poi_id)):
            replica.observe(query, self._of_new_places, self._new_only)
            self._first_visits[len(self._rows)] = graph.places_of(query.user)
        replica.apply(checkin)
        self._rows.append((graph.position - 1, graph.users.find(checkin.user_id), graph.places.find(poi_id)))
        return True

    def collect(self, actor: Actor) -> Rollout:
        """Act on all that was observed since the last call. Call it before an erasure takes any of the places away."""
        rollout = Rollout(self._act(actor) if self._rows else None, self._departures)
        self._begin()
        return rollout

    def _act(self, actor: Actor) -> Experience:
        (positions, users, places), observations = np.array(self._rows).T, self._observations.finish()
        logits, actions = actor.explore(observations, positions)
        new_ranking, described = np.full((len(places), RANKED), NONE, np.int32), self.replica.graph.descriptions
        if self._first_visits:
            logs = actor.log_chances(new := self._of_new_places.finish(), actor.score(new), self._layout)
            for row, visited in enumerate(self._first_visits.values()):
                logs[row, np.isin(new.candidates[row], visited)] = -np.inf
            new_ranking[list(self._first_visits)] = ranking(new, logs)
        chosen = observations.candidates[np.arange(len(actions)), actions]
        terms = [
            self._reward.terms(described[choice], described[place]) if choice != NONE else (0.0, 0.0, 0.0)
            for choice, place in zip(chosen.tolist(), places.tolist(), strict=True)
        ]
        is_true = observations.candidates == places[:, None]
        truth, logs = np.where(is_true.any(1), is_true.argmax(1), NONE), actor.log_chances(observations, logits)
        predictions = ranking(observations, logs), new_ranking, np.exp(logs.max(1))
        return Experience(observations, positions, users, places, *predictions, truth, actions, np.array(terms), logits)

    def _begin(self) -> None:
        config = self.replica.config
        self._layout = self._new_only.layout(config.candidates)
        self._observations = self.replica.new_buffer(config.block)
        self._of_new_places = self.replica.new_buffer(16, self._layout)
        self._rows: list[tuple[int, int, int]] = []  # position, user and place
        self._first_visits: dict[int, list[int]] = {}  # by row: the places that its user had visited
        self._departures: dict[int, int] = {}

    def _note_departure(self, kind: Entity, row: int) -> None:
        if kind == Entity.USER:
            self._departures[row] = self.replica.graph.position


def ranking(observations: Observations, logs: NDArray, length: int = RANKED) -> NDArray[np.int32]:
    """Return each row's best candidates, (rows, length), padded with NONE. None has a log of minus infinity."""
    best, candidates = np.argsort(-logs, axis=1, kind="stable")[:, :length], observations.candidates
    return widened(np.take_along_axis(np.where(logs > -np.inf, candidates, NONE), best, axis=1), length, NONE)
