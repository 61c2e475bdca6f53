"""Scoring methods' rankings against the check-ins that followed."""

import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nextstop.acting import RANKED
from nextstop.checkins.records import Checkin, Place
from nextstop.evaluation.metrics import Scoresheet
from nextstop.evaluation.predictions import PredictionsFile
from nextstop.graph import layout
from nextstop.graph.graph import Graph
from nextstop.graph.layout import NONE
from nextstop.policy.similarity import CategorySimilarity, WordVectors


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
        if self._predictions:
            self._predictions.close()

    def ids(self, ranking: NDArray[np.int32]) -> list[str]:
        """A policy's ranking as ids. Its graph was told the same as this one, so it has the same rows."""
        return [self.graph.descriptions[place].poi_id for place in ranking.tolist() if place != NONE]

    def score(self, checkin: Checkin, rankings: Mapping[str, Iterable[str]]) -> None:
        graph, user = self.graph, self.graph.users.find(checkin.user_id)
        lists = [self._offerable(user, rankings[name]) for name in self.sheets]
        is_first_visit = not layout.has_visited(graph.arrays, user, graph.places.find(checkin.place.poi_id))
        graph.add(checkin)
        true = graph.descriptions[graph.places.find(checkin.place.poi_id)]
        for sheet, recommended in zip(self.sheets.values(), lists, strict=True):
            sheet.add(recommended, true, is_first_visit)
        if self._predictions:
            self._predictions.add(checkin, [place.poi_id for place in lists[0]])

    def _offerable(self, user: int, ranking: Iterable[str]) -> list[Place]:
        """The first places of a ranking that this user may see."""
        rows, kept = map(self.graph.places.find, ranking), dict[int, None]()
        while len(kept) < RANKED and len(chunk := np.fromiter(itertools.islice(rows, 2 * RANKED), np.int32)):
            kept |= dict.fromkeys(chunk[: layout.keep_offerable(self.graph.arrays, user, chunk)].tolist())
        return [self.graph.descriptions[place] for place in itertools.islice(kept, RANKED)]
