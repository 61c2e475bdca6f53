"""The `stream` protocol as `train` and `evaluate` run it: the policy beside the counting baselines, in one pass."""

from typing import Any

from nextstop.checkins.stream import Checkins
from nextstop.evaluation.calibration import Calibration
from nextstop.evaluation.learning_curve import LearningCurve
from nextstop.evaluation.metrics import Metrics
from nextstop.evaluation.scoresheets import Scoresheets
from nextstop.graph.schema import NONE
from nextstop.learning import counting_baselines
from nextstop.policy import Experience, WordVectors


class StreamProtocol(Scoresheets):
    """Adds up the rows that the runners scored: each from position `scored_from` on, before any method learned it."""

    def __init__(self, stream: Checkins, scored_from: int, method: str, words: WordVectors) -> None:
        super().__init__([method, *counting_baselines.NAMES], words)
        self.scored_from, self.curve, self._queries = scored_from, LearningCurve(len(stream)), len(stream) - scored_from
        self.calibration, self._method, self.position = Calibration(), method, 0

    def add(self, checkins: Checkins, experience: Experience | None) -> None:
        """Take the next check-ins of the stream, and what was predicted for them."""
        self.position += len(checkins)
        if experience and experience.scored:
            rows = experience.position.searchsorted(experience.scored.position)
            self.score(experience.scored, experience.truth[rows] != NONE)
            self.calibration.add(experience.top_chance[rows], experience.scored.ranks[:, 0] == 1)
        self.curve.add(experience, self.position)

    def state(self) -> dict[str, Any]:
        """Return all that `restore` needs beside the position, fit for JSON."""
        sheets = {name: each.state() for name, each in self.sheets.items()}
        return {"history": self.curve.state(), "sheets": sheets, "calibration": self.calibration.bins.tolist()}

    def restore(self, position: int, state: dict[str, Any]) -> None:
        self.position = position
        self.curve.restore(state["history"])
        self.calibration = Calibration(state.get("calibration"))  # a checkpoint of format 1 has none
        for name, totals in state["sheets"].items():
            self.sheets[name].restore(totals)

    def metrics(self) -> Metrics:
        of_scores, methods = self.calibration.metrics(), {}
        for name, sheet in self.sheets.items() if self._queries else ():
            methods[name] = sheet.metrics() | (of_scores if name == self._method else dict.fromkeys(of_scores))
        return {"queries": self._queries, "methods": methods}
