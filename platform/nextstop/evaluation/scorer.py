"""Holding any methods' rankings against the check-ins that followed."""

import itertools
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.records import Checkin, Place
from nextstop.config import Config
from nextstop.evaluation.scoresheets import Scoresheets
from nextstop.graph import schema
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE
from nextstop.policy import RANKED, Experience, WordVectors
from nextstop.policy.scored_rows import SCORED, scored_rows

_AT_ONCE = 4096  # check-ins whose lists are held before they are scored

Ranker = Callable[[Checkin], Iterable[str]]  # the places that a baseline gave just before a check-in, best first


def graph_for_scoring(config: Config, catalogue: Iterable[Place] = ()) -> Graph:
    """Return a graph that knows who has been where and what is private, and nothing that takes longer to count."""
    graph = Graph(config.graph, config.privacy, has_paths=False)
    for place in catalogue:
        graph.edit(place)
    return graph


class _Listed(NamedTuple):
    checkin: tuple[int, float, int, bool]  # SCORED
    user_id: str
    lists: NDArray[np.int32]
    was_candidate: bool


class Scorer(Scoresheets):
    """Goes through a stream with a graph of its own, which holds every method to the same privacy rule.

    The check-ins at the `scored` positions are scored: for the `policy` of that name, if there is one, and for the
    `baselines`. `learn` is then told each check-in and its position.
    """

    def __init__(
        self,
        graph: Graph,
        scored: Container[int],
        word_vectors: WordVectors,
        policy: str | None = None,
        baselines: Mapping[str, Ranker] | None = None,
        learn: Callable[[Checkin, int], object] = lambda checkin, position: None,
    ) -> None:
        self.graph, self.scored, self.position, self._policy = graph, scored, 0, policy
        self._baselines, self._learn = baselines or {}, learn
        super().__init__([name for name in (policy, *self._baselines) if name], word_vectors)

    def add(self, checkins: Iterable[Checkin], experience: Experience | None = None) -> None:
        """Take the next check-ins of the stream, and the policy's rows for those that it observed."""
        listed = self._go_through(checkins, experience)
        while some := list(itertools.islice(listed, _AT_ONCE)):
            scored, user_ids, lists, was_candidate = zip(*some, strict=True)
            rows = scored_rows(self.graph, np.array(list(scored), SCORED), user_ids, np.array(lists))
            self.score(rows, np.array(was_candidate) if self._policy else None)

    def _go_through(self, checkins: Iterable[Checkin], experience: Experience | None) -> Iterator[_Listed]:
        for checkin in checkins:
            row = experience.row_at(self.graph.position) if experience and self.position in self.scored else None
            if row is not None or (self._policy is None and self.position in self.scored):
                yield self._lists_before(checkin, experience, row)
            else:
                self.graph.add(checkin)
            self._learn(checkin, self.position)
            self.position += 1

    def _lists_before(self, checkin: Checkin, experience: Experience | None, row: int | None) -> _Listed:
        graph, (user, place, time_s) = self.graph, self.graph.rows_of(checkin)
        is_first_visit, was_candidate = not schema.has_visited(graph.arrays, user, place), False
        rankings: list[tuple[Iterable[int], ...]] = []  # the usual one, and the one for new places only
        if self._policy and experience and row is not None:  # its graph was told the same, so it has the same rows
            rankings.append((experience.ranking[row].tolist(), experience.new_ranking[row].tolist()))
            was_candidate = int(experience.truth[row]) != NONE
        for rank in self._baselines.values():  # asked for new places, a baseline passes over the visited ones
            rankings.append(itertools.tee(map(graph.places.find, rank(checkin))))
        lists = np.full((len(rankings), 2, RANKED), NONE, np.int32)
        for method, new_only in itertools.product(range(len(rankings)), range(1 + is_first_visit)):
            offerable = self._offerable(user, rankings[method][new_only], bool(new_only))
            lists[method, new_only, : len(offerable)] = offerable
        graph.add(checkin)
        scored = self.position, time_s, graph.places.find(checkin.place.poi_id), is_first_visit
        return _Listed(scored, checkin.user_id, lists, was_candidate)

    def _offerable(self, user: int, ranking: Iterable[int], new_only: bool) -> list[int]:
        """The first places of a ranking that this user may see."""
        rows, kept = iter(ranking), dict[int, None]()
        while len(kept) < RANKED and len(chunk := np.fromiter(itertools.islice(rows, 2 * RANKED), np.int32)):
            kept |= dict.fromkeys(chunk[: schema.keep_offerable(self.graph.arrays, user, chunk, new_only)].tolist())
        return list(kept)[:RANKED]
