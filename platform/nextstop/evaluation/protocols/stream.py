"""The `stream` protocol as `train` and `evaluate` run it: the policy beside the counting baselines, in one pass."""

import functools
import itertools
from collections.abc import Iterable
from typing import Any

from nextstop.baselines.next_place.counting import Markov
from nextstop.baselines.registry import COUNTING, find_baseline
from nextstop.checkins.records import Checkin
from nextstop.checkins.stream import Checkins
from nextstop.evaluation.calibration import Calibration
from nextstop.evaluation.learning_curve import LearningCurve
from nextstop.evaluation.metrics import Metrics
from nextstop.evaluation.scorer import Scorer
from nextstop.graph.graph import Graph
from nextstop.policy import Experience, WordVectors


class StreamProtocol(Scorer):
    """Scores each check-in from position `scored_from` of a stream on, before any method has learned it.

    `graph` is a copy of the one that the policy starts from. The baselines start from the visits in it.
    """

    def __init__(self, stream: Checkins, scored_from: int, method: str, graph: Graph, words: WordVectors) -> None:
        self.scored_from, self.curve, self._queries = scored_from, LearningCurve(len(stream)), len(stream) - scored_from
        self.calibration, self._method = Calibration(), method
        counts = Markov()  # it counts all that the simpler two do, so they rank from its counts

        def rank(baseline: type[Any], checkin: Checkin) -> Iterable[str]:
            return baseline.rank(counts, checkin.user_id, checkin.time_s)

        def learn(checkin: Checkin, position: int) -> None:
            if self._queries:
                counts.learn(checkin)

        baselines = {name: functools.partial(rank, find_baseline(name)) for name in COUNTING if name != method}
        super().__init__(graph, range(scored_from, len(stream)), words, method, baselines, learn)
        for checkin in itertools.chain.from_iterable(map(graph.checkins_of, graph.users.rows)):
            counts.learn(checkin)
        for place in stream.catalogue:
            graph.edit(place)

    def add(self, checkins: Iterable[Checkin], experience: Experience | None = None) -> None:
        start = self.graph.position - self.position  # of the graph, where the stream begins
        super().add(checkins, experience)
        if experience:
            scored = experience.position - start >= self.scored_from
            self.calibration.add(experience.top_chance[scored], (experience.ranking[:, 0] == experience.place)[scored])
        self.curve.add(experience, self.position, self.graph)

    def state(self) -> dict[str, Any]:
        """Return all that `restore` needs beside the check-ins so far, fit for JSON."""
        sheets = {name: each.state() for name, each in self.sheets.items()}
        return {"history": self.curve.state(), "sheets": sheets, "calibration": self.calibration.bins.tolist()}

    def restore(self, done: Checkins, state: dict[str, Any]) -> None:
        super().add(done)
        self.curve.restore(state["history"])
        self.calibration = Calibration(state.get("calibration"))  # a checkpoint of format 1 has none
        for name, totals in state["sheets"].items():
            self.sheets[name].restore(totals)

    def metrics(self) -> Metrics:
        of_scores, methods = self.calibration.metrics(), {}
        for name, sheet in self.sheets.items() if self._queries else ():
            methods[name] = sheet.metrics() | (of_scores if name == self._method else dict.fromkeys(of_scores))
        return {"queries": self._queries, "methods": methods}
