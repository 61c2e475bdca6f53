"""How accuracy and the graph's size developed along a stream."""

from typing import Any, NamedTuple

import numpy as np

from nextstop.evaluation.metrics import rank_scores
from nextstop.graph.schema import NONE
from nextstop.policy import Experience, ranks_of
from nextstop.policy.experience import GraphSize

_POINTS = 60  # at most, however long the stream


class CurvePoint(NamedTuple):
    position: int
    acc_at_1: float  # these three over the check-ins since the point before
    acc_at_10: float
    candidate_recall: float
    users: int
    places: int
    visits: int  # in users' windows
    visit_edges: int  # distinct pairs of user and place


class LearningCurve:
    def __init__(self, length: int) -> None:
        self.points: list[CurvePoint] = []
        self._length, self._size = length, GraphSize()
        self._sums, self._count = np.zeros(3), 0

    def add(self, experience: Experience | None, position: int) -> None:
        """Take the predictions for a block that ends at that position of the stream."""
        if experience:
            scores = rank_scores(ranks_of(experience.ranking, experience.place))
            self._sums += scores["acc@1"].sum(), scores["acc@10"].sum(), (experience.truth != NONE).sum()
            self._count, self._size = self._count + len(experience.place), experience.graph_size
        is_due = self._count and position * _POINTS >= (len(self.points) + 1) * self._length
        stretch = position - (self.points[-1].position if self.points else 0)
        if position == self._length or (is_due and self._length - position >= stretch / 2):  # a sliver would be noise
            means = self._sums / self._count if self._count else np.full(3, np.nan)
            self.points.append(CurvePoint._make([position, *means.tolist(), *self._size]))
            self._sums, self._count = np.zeros(3), 0

    def state(self) -> dict[str, Any]:
        return {"points": self.points, "sums": self._sums.tolist(), "count": self._count}

    def restore(self, state: dict[str, Any]) -> None:
        self.points = [*map(CurvePoint._make, state["points"])]
        self._sums = np.array(state["sums"])
        self._count = state["count"]
