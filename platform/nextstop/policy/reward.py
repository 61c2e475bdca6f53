"""The reward of DRPR eq. 1."""

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.records import Place
from nextstop.graph.places import km_between
from nextstop.policy.config import RewardConfig
from nextstop.policy.similarity import CategorySimilarity


def reward_terms(chosen: Place, true: Place, similarity: CategorySimilarity) -> tuple[float, float, float]:
    """`r_d`, `r_c` and `r_p`. The paper's `1 / distance` is infinite on a hit, so `r_d` is `1 / (1 + km)`."""
    closeness = 1 / (1 + km_between(chosen, true))
    return closeness, similarity.between(chosen.category, true.category), float(chosen.poi_id == true.poi_id)


class SlidingReward:
    """Weighs each term against its mean over the check-ins just before. Rows must come in stream order."""

    def __init__(self, config: RewardConfig) -> None:
        self._window = config.baseline_window
        self._weights = np.array([config.distance_weight, config.category_weight, config.place_weight])
        self.earlier = np.empty((0, 3))

    def __call__(self, terms: NDArray[np.float64]) -> NDArray[np.float32]:
        """Rewards (rows,) from their terms (rows, 3)."""
        series = np.concatenate([self.earlier, terms])
        sums = np.concatenate([np.zeros((1, 3)), series.cumsum(0)])
        stop = np.arange(len(self.earlier), len(series))
        start = np.maximum(stop - self._window, 0)
        baselines = (sums[stop] - sums[start]) / np.maximum(stop - start, 1)[:, None]
        self.earlier = series[max(len(series) - self._window, 0) :]
        return (1 / (1 + np.exp((baselines - terms) @ self._weights))).astype(np.float32)
