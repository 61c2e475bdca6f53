"""The reward: DRPR eq. 1, or a function of your own."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.records import Place
from nextstop.graph.geometry import distances_km
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE
from nextstop.policy.config import RewardConfig
from nextstop.policy.similarity import CategorySimilarity, WordVectors
from nextstop.settings import imported

RewardFunction = Callable[[Place, Place], float]  # of the place that was recommended, and the one that was visited


class Reward:
    """Its `terms` need only the two places, so runners give them. Their weighing needs the stream in order."""

    def __init__(self, config: RewardConfig, word_vectors: WordVectors, function: RewardFunction | None = None) -> None:
        self._window, self._similarity = config.baseline_window, CategorySimilarity(word_vectors)
        self._weights = np.array([config.distance_weight, config.category_weight, config.place_weight])
        self._function = function or (imported("reward.function", config.function) if config.function else None)
        self.earlier = np.empty((0, 3))  # the terms that the baselines are the means of

    def terms(self, graph: Graph, chosen: NDArray[np.integer], true: NDArray[np.integer]) -> NDArray[np.float64]:
        """Return `r_d`, `r_c` and `r_p` for rows of places, (rows, 3). Where NONE was chosen they are 0.

        `r_d` is `1 / (1 + km)`, as the paper's `1 / km` is infinite on a hit.
        """
        terms, rows = np.zeros((len(true), 3)), np.flatnonzero(chosen != NONE)
        chosen, true, points = chosen[rows], true[rows], graph.arrays.places["point"]
        if self._function:
            terms[rows, 0] = [
                *map(self._function, *(map(graph.descriptions.get, each.tolist()) for each in (chosen, true)))
            ]
        else:
            terms[rows, 0], terms[rows, 2] = 1 / (1 + distances_km(points[chosen], points[true])), chosen == true
            terms[rows, 1] = [*map(self._similarity.between, graph.category_keys(chosen), graph.category_keys(true))]
        return terms

    def weigh(self, terms: NDArray[np.float64]) -> NDArray[np.float32]:
        """Return the next rows' rewards from their terms (rows, 3), each against its mean over the rows just before."""
        if self._function:
            return terms[:, 0].astype(np.float32)
        series = np.concatenate([self.earlier, terms])
        sums = np.concatenate([np.zeros((1, 3)), series.cumsum(0)])
        stop = np.arange(len(self.earlier), len(series))
        start = np.maximum(stop - self._window, 0)
        baselines = (sums[stop] - sums[start]) / np.maximum(stop - start, 1)[:, None]
        self.earlier = series[max(len(series) - self._window, 0) :]
        return (1 / (1 + np.exp((baselines - terms) @ self._weights))).astype(np.float32)
