"""The `stream` protocol: in time order, each check-in is predicted, then learned."""

import itertools
import math
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Self

import numpy as np

from nextstop.acting import RANKED
from nextstop.baselines.registry import COUNTING, find_baseline
from nextstop.checkins.records import Checkin, Place
from nextstop.checkins.stream import Checkins
from nextstop.evaluation.history import History
from nextstop.evaluation.metrics import Metrics, Scoresheet
from nextstop.evaluation.predictions import PredictionsFile
from nextstop.graph import layout
from nextstop.graph.graph import Graph
from nextstop.graph.layout import NONE
from nextstop.policy.experience import Experience
from nextstop.policy.similarity import CategorySimilarity, WordVectors


def first_held_out(length: int, holdout: float) -> int:
    return math.floor((1 - Fraction(str(holdout))) * length)


class StreamProtocol:
    """Scores a policy's predictions, and the baselines' beside them, from position `scored_from` of a stream on.

    `graph` is the protocol's own copy of the graph that the policy starts from. It tells which places the baselines
    may offer, and the baselines start from the visits in it.
    """

    def __init__(
        self,
        stream: Checkins,
        scored_from: int,
        method: str,
        graph: Graph,
        word_vectors: WordVectors,
        predictions: Path | None = None,
    ) -> None:
        self.graph, self.method, self.scored_from = graph, method, scored_from
        self.history = History(len(stream))
        self._queries = len(stream) - scored_from
        self._baselines = {name: find_baseline(name)() for name in COUNTING if self._queries}
        self._baselines.pop(method, None)  # a config file may give its run any name
        similarity = CategorySimilarity(word_vectors)
        self._sheets = {name: Scoresheet(similarity) for name in (method, *self._baselines)}
        self._predictions = PredictionsFile(predictions) if predictions else None
        self._position = 0
        for user_id in graph.users.rows:
            for checkin, baseline in itertools.product(graph.checkins_of(user_id), self._baselines.values()):
                baseline.learn(checkin)
        for place in stream.catalogue:
            graph.edit(place)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._predictions:
            self._predictions.close()

    def add(self, block: Checkins, experience: Experience | None) -> None:
        """Take the next check-ins of the stream, and the policy's rows for them, one each."""
        assert experience is not None
        for checkin, ranking, truth in zip(block, experience.ranking, experience.truth.tolist(), strict=True):
            if self._position >= self.scored_from:
                self._score(checkin, ranking[ranking != NONE].tolist(), truth != NONE)
            else:
                self.graph.add(checkin)
            for baseline in self._baselines.values():
                baseline.learn(checkin)
            self._position += 1
        true_places = np.array([self.graph.places.find(poi_id) for poi_id in block.table["poi_id"].to_pylist()])
        self.history.add(experience.ranking == true_places[:, None], experience.truth != NONE, self.graph)

    def metrics(self) -> Metrics:
        methods = {name: sheet.metrics() for name, sheet in self._sheets.items()} if self._queries else {}
        return {"queries": self._queries, "methods": methods}

    def _score(self, checkin: Checkin, ranking: list[int], is_candidate: bool) -> None:
        graph, user = self.graph, self.graph.users.find(checkin.user_id)
        lists = {self.method: [graph.descriptions[place] for place in ranking]}
        for name, baseline in self._baselines.items():
            lists[name] = self._offerable(user, baseline.rank(checkin.user_id, checkin.time_s))
        is_first_visit = not layout.has_visited(graph.arrays, user, graph.places.find(checkin.place.poi_id))
        graph.add(checkin)
        true = graph.descriptions[graph.places.find(checkin.place.poi_id)]
        for name, recommended in lists.items():
            self._sheets[name].add(recommended, true, is_first_visit)
        self._sheets[self.method].candidate_recall.add(is_candidate)
        if self._predictions:
            self._predictions.add(checkin, [place.poi_id for place in lists[self.method]])

    def _offerable(self, user: int, ranking: Iterable[str]) -> list[Place]:
        """The first places of a baseline's ranking that the privacy rule lets this user see."""
        rows, kept = map(self.graph.places.find, ranking), dict[int, None]()
        while len(kept) < RANKED and len(chunk := np.fromiter(itertools.islice(rows, 2 * RANKED), np.int32)):
            kept |= dict.fromkeys(chunk[: layout.keep_offerable(self.graph.arrays, user, chunk)].tolist())
        return [self.graph.descriptions[place] for place in itertools.islice(kept, RANKED)]
