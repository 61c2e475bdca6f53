"""The one scorer of next places: it holds methods' rankings against the check-ins that followed."""

import itertools
from collections.abc import Callable, Container, Iterable, Mapping
from pathlib import Path
from typing import Self

import numpy as np

from nextstop.checkins.records import Checkin, Place
from nextstop.config import Config
from nextstop.evaluation.metrics import Scoresheet
from nextstop.evaluation.predictions import PredictionsFile
from nextstop.evaluation.user_totals import UserTotals
from nextstop.graph import schema
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE
from nextstop.policy import RANKED, CategorySimilarity, Experience, WordVectors

Ranker = Callable[[Checkin], Iterable[str]]  # the places that a baseline gave just before a check-in, best first


def graph_for_scoring(config: Config, catalogue: Iterable[Place] = ()) -> Graph:
    """Return a graph that knows who has been where and what is private, and nothing that takes longer to count."""
    graph = Graph(config.graph, config.privacy, has_paths=False)
    for place in catalogue:
        graph.edit(place)
    return graph


class Scorer:
    """Goes through a stream with a graph of its own, which holds every method to the same privacy rule.

    The check-ins at the `scored` positions are scored: for the `policy` of that name, if there is one, and for the
    `baselines`. `learn` is then told each check-in and its position. The first method's lists can be kept in a file.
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
        self._baselines, self._learn, self._similarity = baselines or {}, learn, CategorySimilarity(word_vectors)
        self._predictions: PredictionsFile | None = None
        self.by_user: UserTotals | None = None  # set it to have the policy's figures for each user too
        self.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.write_predictions_to(None)

    def clear(self) -> None:
        """Begin every method's totals again."""
        self.sheets = {name: Scoresheet(self._similarity) for name in (self._policy, *self._baselines) if name}

    def write_predictions_to(self, path: Path | None) -> None:
        """Finish the file so far, and go on in another."""
        finished, self._predictions = self._predictions, None
        if finished:
            finished.close()
        self._predictions = PredictionsFile(path) if path else None

    def add(self, checkins: Iterable[Checkin], experience: Experience | None = None) -> None:
        """Take the next check-ins of the stream, and the policy's rows for those that it observed."""
        for checkin in checkins:
            row = experience.row_at(self.graph.position) if experience and self.position in self.scored else None
            if row is not None or (self._policy is None and self.position in self.scored):
                self._score(checkin, experience, row)
            else:
                self.graph.add(checkin)
            self._learn(checkin, self.position)
            self.position += 1

    def _score(self, checkin: Checkin, experience: Experience | None, row: int | None) -> None:
        graph, user = self.graph, self.graph.users.find(checkin.user_id)
        is_first_visit = not schema.has_visited(graph.arrays, user, graph.places.find(checkin.place.poi_id))
        rankings: dict[str, tuple[Iterable[int], ...]] = {}  # the usual one, and the one for new places only
        was_candidate: dict[str, bool] = {}
        if self._policy and experience and row is not None:  # its graph was told the same, so it has the same rows
            rankings[self._policy] = experience.ranking[row].tolist(), experience.new_ranking[row].tolist()
            was_candidate[self._policy] = int(experience.truth[row]) != NONE
        for name, rank in self._baselines.items():  # asked for new places, a baseline passes over the visited ones
            rankings[name] = itertools.tee(map(graph.places.find, rank(checkin)))
        lists = [
            (self._offerable(user, usual), self._offerable(user, new, new_only=True) if is_first_visit else None)
            for usual, new in rankings.values()
        ]
        graph.add(checkin)
        true = graph.descriptions[graph.places.find(checkin.place.poi_id)]
        for (name, sheet), (recommended, new) in zip(self.sheets.items(), lists, strict=True):
            earned = sheet.add(recommended, true, new, was_candidate.get(name))
            if name == self._policy and self.by_user is not None:
                self.by_user.add(checkin.user_id, earned)
        if self._predictions:
            self._predictions.add(checkin, [place.poi_id for place in lists[0][0]])

    def _offerable(self, user: int, ranking: Iterable[int], new_only: bool = False) -> list[Place]:
        """The first places of a ranking that this user may see."""
        rows, kept = iter(ranking), dict[int, None]()
        while len(kept) < RANKED and len(chunk := np.fromiter(itertools.islice(rows, 2 * RANKED), np.int32)):
            kept |= dict.fromkeys(chunk[: schema.keep_offerable(self.graph.arrays, user, chunk, new_only)].tolist())
        return [self.graph.descriptions[place] for place in itertools.islice(kept, RANKED)]
