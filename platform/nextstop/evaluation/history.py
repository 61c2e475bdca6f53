"""How accuracy and the graph's size developed along a stream."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.graph.graph import Graph

_POINTS = 60  # at most, however long the stream


class Point(NamedTuple):
    position: int
    acc_at_1: float  # these three over the check-ins since the point before
    acc_at_10: float
    candidate_recall: float
    users: int
    places: int
    visits: int  # in users' windows
    visit_edges: int  # distinct pairs of user and place


class History:
    def __init__(self, length: int) -> None:
        self.points: list[Point] = []
        self._length, self.position = length, 0
        self._sums, self._count = np.zeros(3), 0

    def add(self, hits: NDArray[np.bool_], is_candidate: NDArray[np.bool_], graph: Graph) -> None:
        """Take a block. `hits` is (check-ins, ranks)."""
        self._sums += hits[:, 0].sum(), hits[:, :10].sum(), is_candidate.sum()
        self._count += len(hits)
        self.position += len(hits)
        if self.position * _POINTS >= (len(self.points) + 1) * self._length or self.position == self._length:
            places = graph.arrays.places
            sizes = len(graph.users), len(graph.places), int(places["visits"].sum()), int(places["people"].sum())
            self.points.append(Point._make([self.position, *(self._sums / self._count).tolist(), *sizes]))
            self._sums, self._count = np.zeros(3), 0
