"""Scoring methods' rankings against the check-ins that followed."""

import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

import numpy as np

from nextstop.acting import RANKED
from nextstop.checkins.records import Checkin, Place
from nextstop.config import Config
from nextstop.evaluation.metrics import Scoresheet
from nextstop.evaluation.predictions import PredictionsFile
from nextstop.graph import layout
from nextstop.graph.graph import Graph
from nextstop.graph.layout import NONE
from nextstop.policy.experience import Experience
from nextstop.policy.similarity import CategorySimilarity, WordVectors


def graph_for_judging(config: Config) -> Graph:
    return Graph(config.graph, config.privacy, has_paths=False)


class Judge:
    """Goes through a stream with a graph of its own, which holds every method to the same privacy rule.

    Each check-in must be given to `score` or to `graph.add`. The first method's lists are written to `predictions`.
    """

    def __init__(
        self, graph: Graph, methods: Iterable[str], word_vectors: WordVectors, predictions: Path | None = None
    ) -> None:
        self.graph, similarity = graph, CategorySimilarity(word_vectors)
        self.sheets = {name: Scoresheet(similarity) for name in methods}
        self._predictions = PredictionsFile(predictions) if predictions else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.write_predictions_to(None)

    def write_predictions_to(self, path: Path | None) -> None:
        """Finish the file so far, and go on in another."""
        finished, self._predictions = self._predictions, None
        if finished:
            finished.close()
        self._predictions = PredictionsFile(path) if path else None

    def score_policy(
        self, checkin: Checkin, experience: Experience | None, others: Mapping[str, Iterable[str]] | None = None
    ) -> None:
        """The first method is a policy. Its graph was told the same as this one, so it has the same rows."""
        name, described = next(iter(self.sheets)), self.graph.descriptions
        assert experience is not None
        row = experience.row_at(self.graph.position)
        assert row is not None
        ranking, new_ranking = (
            [described[place].poi_id for place in places[row].tolist() if place != NONE]
            for places in (experience.ranking, experience.new_ranking)
        )
        self.sheets[name].candidate_recall.add(int(experience.truth[row]) != NONE)
        self.score(checkin, {name: ranking, **(others or {})}, {name: new_ranking})

    def score(
        self,
        checkin: Checkin,
        rankings: Mapping[str, Iterable[str]],
        new_rankings: Mapping[str, Iterable[str]] | None = None,
    ) -> None:
        """A method without a ranking of new places is taken to pass over the visited ones in its usual ranking."""
        graph, user = self.graph, self.graph.users.find(checkin.user_id)
        is_first_visit = not layout.has_visited(graph.arrays, user, graph.places.find(checkin.place.poi_id))
        lists = []
        for name in self.sheets:
            ranking, again = itertools.tee(rankings[name])
            new = (
                self._offerable(user, (new_rankings or {}).get(name, again), new_only=True) if is_first_visit else None
            )
            lists.append((self._offerable(user, ranking), new))
        graph.add(checkin)
        true = graph.descriptions[graph.places.find(checkin.place.poi_id)]
        for sheet, (recommended, new) in zip(self.sheets.values(), lists, strict=True):
            sheet.add(recommended, true, new)
        if self._predictions:
            self._predictions.add(checkin, [place.poi_id for place in lists[0][0]])

    def _offerable(self, user: int, ranking: Iterable[str], new_only: bool = False) -> list[Place]:
        """The first places of a ranking that this user may see."""
        rows, kept = map(self.graph.places.find, ranking), dict[int, None]()
        while len(kept) < RANKED and len(chunk := np.fromiter(itertools.islice(rows, 2 * RANKED), np.int32)):
            kept |= dict.fromkeys(chunk[: layout.keep_offerable(self.graph.arrays, user, chunk, new_only)].tolist())
        return [self.graph.descriptions[place] for place in itertools.islice(kept, RANKED)]
