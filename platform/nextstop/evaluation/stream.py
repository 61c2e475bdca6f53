"""The `stream` protocol as `train` and `evaluate` run it: the policy beside the counting baselines, in one pass."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np

from nextstop.baselines.counting import Markov
from nextstop.baselines.registry import COUNTING, find_baseline
from nextstop.checkins.records import Checkin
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
        self._baselines = {name: find_baseline(name) for name in COUNTING if self._queries and name != method}
        self._counts = Markov()  # it counts all that the simpler two do, so they rank from its counts
        super().__init__(graph, [method, *self._baselines], word_vectors, predictions)
        for checkin in itertools.chain.from_iterable(map(graph.checkins_of, graph.users.rows)):
            self._counts.learn(checkin)
        for place in stream.catalogue:
            graph.edit(place)

    def add(self, block: Checkins, experience: Experience | None) -> None:
        """Take the next check-ins of the stream, and the policy's rows for those that it observed."""
        first, true_places = self.graph.position, []
        for checkin in block:
            if self._position >= self.scored_from:
                query = self._counts, checkin.user_id, checkin.time_s
                self.score_policy(
                    checkin, experience, {name: each.rank(*query) for name, each in self._baselines.items()}
                )
            else:
                self.graph.add(checkin)
            self._tell_baselines(checkin)
            true_places.append(self.graph.places.find(checkin.place.poi_id))
        if experience:
            hits = experience.ranking == np.array(true_places)[experience.position - first, None]
            self.history.count(hits, experience.truth != NONE)
        self.history.reach(self._position, self.graph)

    def state(self) -> dict[str, Any]:
        """Fit for JSON. With the check-ins so far, it is all that `restore` needs."""
        return {"history": self.history.state(), "sheets": {name: each.state() for name, each in self.sheets.items()}}

    def restore(self, done: Checkins, state: dict[str, Any]) -> None:
        for checkin in done:
            self.graph.add(checkin)
            self._tell_baselines(checkin)
        self.history.restore(state["history"])
        for name, sheet in self.sheets.items():
            sheet.restore(state["sheets"][name])

    def _tell_baselines(self, checkin: Checkin) -> None:
        if self._baselines:
            self._counts.learn(checkin)
        self._position += 1

    def metrics(self) -> Metrics:
        methods = {name: sheet.metrics() for name, sheet in self.sheets.items()} if self._queries else {}
        return {"queries": self._queries, "methods": methods}
