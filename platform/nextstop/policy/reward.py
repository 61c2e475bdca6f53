"""The reward: DRPR eq. 1, or a function of your own."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.records import Place
from nextstop.graph.places import km_between
from nextstop.policy.config import RewardConfig
from nextstop.policy.similarity import CategorySimilarity, WordVectors
from nextstop.settings import imported

RewardFunction = Callable[[Place, Place], float]  # of the place that was recommended, and the one that was visited


class Reward:
    """Its `terms` need only the two places, so runners give them. Their weighing needs the stream in order.

    >>> reward, bar = Reward(RewardConfig(), {}), Place("bar", 40.7, -74.0, "Bar")
    >>> reward.terms(bar, bar)
    (1.0, 1.0, 1.0)
    """

    def __init__(self, config: RewardConfig, word_vectors: WordVectors, function: RewardFunction | None = None) -> None:
        self._window, self._similarity = config.baseline_window, CategorySimilarity(word_vectors)
        self._weights = np.array([config.distance_weight, config.category_weight, config.place_weight])
        self._function = function or (imported("reward.function", config.function) if config.function else None)
        self.earlier = np.empty((0, 3))  # the terms that the baselines are the means of

    def terms(self, chosen: Place, true: Place) -> tuple[float, float, float]:
        """Return `r_d`, `r_c` and `r_p`. `r_d` is `1 / (1 + km)`, as the paper's `1 / km` is infinite on a hit."""
        if self._function:
            return float(self._function(chosen, true)), 0.0, 0.0
        likeness = self._similarity.between(chosen.category, true.category)
        return 1 / (1 + km_between(chosen, true)), likeness, float(chosen.poi_id == true.poi_id)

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
