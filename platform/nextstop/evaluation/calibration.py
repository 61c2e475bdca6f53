"""Whether scores mean what they say: of the first places with a score of 0.3, three in ten should be right."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_BINS = 1000


class Tenth(NamedTuple):
    score: float  # the mean, over a tenth of the predictions
    hit_rate: float


class Calibration:
    """The first places' scores and hits, in narrow bins of score."""

    def __init__(self, bins: list[list[float]] | None = None) -> None:
        self.bins = np.array(bins) if bins else np.zeros((3, _BINS))  # predictions, the sum of their scores, and hits

    def add(self, scores: NDArray[np.float64], hits: NDArray[np.bool_]) -> None:
        bins = np.minimum(np.sqrt(scores) * _BINS, _BINS - 1).astype(int)  # narrower where most scores are
        self.bins += [np.bincount(bins, weights, _BINS) for weights in (None, scores, hits)]

    def tenths(self) -> list[Tenth]:
        """Return the predictions in up to ten groups of about one size, by rising score.

        >>> (calibration := Calibration()).add(np.array([0.25, 0.25, 0.75]), np.array([True, False, True]))
        >>> calibration.tenths()
        [Tenth(score=0.25, hit_rate=0.5), Tenth(score=0.75, hit_rate=1.0)]
        """
        counts = self.bins[0]
        groups = (10 * (counts.cumsum() - counts / 2) / (counts.sum() + 1e-9)).astype(int)
        sums = np.array([np.bincount(groups, row, 10) for row in self.bins]).T.tolist()
        return [Tenth(scores / count, hits / count) for count, scores, hits in sums if count]

    def metrics(self) -> dict[str, float | None]:
        count, scores, _ = self.bins.sum(1).tolist()
        gaps = [abs(score - hit_rate) for score, hit_rate in self.tenths()]
        return {"top_score": scores / count if count else None, "calibration_gap": max(gaps, default=None)}
