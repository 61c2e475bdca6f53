"""The `stream` protocol as `train` and `evaluate` run it: the policy beside the counting baselines, in one pass."""

import itertools
from pathlib import Path

import numpy as np

from nextstop.baselines.registry import COUNTING, find_baseline
from nextstop.checkins.stream import Checkins
from nextstop.evaluation.history import History
from nextstop.evaluation.judge import Judge
from nextstop.evaluation.metrics import Metrics
from nextstop.graph.graph import Graph
from nextstop.graph.layout import NONE
from nextstop.policy.experience import Experience
from nextstop.policy.similarity import WordVectors


class StreamProtocol(Judge):
    """Scores each check-in from position `scored_from` of a stream on, before any method has learned it.

    `graph` is a copy of the one that the policy starts from. The baselines start from the visits in it.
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
        self.method, self.scored_from, self.history = method, scored_from, History(len(stream))
        self._queries, self._position = len(stream) - scored_from, 0
        self._baselines = {name: find_baseline(name)() for name in COUNTING if self._queries and name != method}
        super().__init__(graph, [method, *self._baselines], word_vectors, predictions)
        for user_id in graph.users.rows:
            for checkin, baseline in itertools.product(graph.checkins_of(user_id), self._baselines.values()):
                baseline.learn(checkin)
        for place in stream.catalogue:
            graph.edit(place)

    def add(self, block: Checkins, experience: Experience | None) -> None:
        """Take the next check-ins of the stream, and the policy's rows for them, one each."""
        assert experience is not None
        for row, checkin in enumerate(block):
            if self._position >= self.scored_from:
                others = {name: each.rank(checkin.user_id, checkin.time_s) for name, each in self._baselines.items()}
                self.score_policy(checkin, experience, row, others)
            else:
                self.graph.add(checkin)
            for baseline in self._baselines.values():
                baseline.learn(checkin)
            self._position += 1
        true_places = np.array([self.graph.places.find(poi_id) for poi_id in block.table["poi_id"].to_pylist()])
        self.history.add(experience.ranking == true_places[:, None], experience.truth != NONE, self.graph)

    def metrics(self) -> Metrics:
        methods = {name: sheet.metrics() for name, sheet in self.sheets.items()} if self._queries else {}
        return {"queries": self._queries, "methods": methods}
