"""Going through check-ins with a policy: observe before each, then rank, choose, and see how close the choice came."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.filters import query_at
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


class Rollout(NamedTuple):
    experience: Experience | None
    departures: dict[int, int]  # the users who expired or were erased, and the stream's position then


class RolloutBuffer:
    """Applies check-ins to a graph, and keeps what was observed just before each until it is collected."""

    def __init__(self, replica: GraphReplica, reward: Reward) -> None:
        self.replica, self._reward = replica, reward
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
            replica.observe(replica.for_new_places(query), self._of_new_places)
            self._first_visits.append(len(self._rows))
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
            new_ranking[self._first_visits] = ranking(new := self._of_new_places.finish(), actor.score(new))
        chosen = observations.candidates[np.arange(len(actions)), actions]
        terms = [
            self._reward.terms(described[choice], described[place]) if choice != NONE else (0.0, 0.0, 0.0)
            for choice, place in zip(chosen.tolist(), places.tolist(), strict=True)
        ]
        is_true = observations.candidates == places[:, None]
        truth, ranked = np.where(is_true.any(1), is_true.argmax(1), NONE), ranking(observations, logits)
        return Experience(observations, positions, users, places, ranked, new_ranking, truth, actions, np.array(terms))

    def _begin(self) -> None:
        self._observations, self._of_new_places = (self.replica.new_buffer(self.replica.config.block) for _ in range(2))
        self._rows: list[tuple[int, int, int]] = []  # position, user and place
        self._first_visits: list[int] = []
        self._departures: dict[int, int] = {}

    def _note_departure(self, kind: Entity, row: int) -> None:
        if kind == Entity.USER:
            self._departures[row] = self.replica.graph.position


def ranking(observations: Observations, logits: NDArray[np.float32], length: int = RANKED) -> NDArray[np.int32]:
    """Return each row's best candidates, (rows, length), padded with NONE."""
    best = np.argsort(-logits, axis=1, kind="stable")[:, :length]
    return widened(np.take_along_axis(observations.candidates, best, axis=1), length, NONE)
