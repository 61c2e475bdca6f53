"""Replaying a sample of each row's candidates. Most are so unlikely that a few can stand for them all."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.graph.schema import NONE
from nextstop.numerics.kernels import kernel
from nextstop.policy.ranking import write_best


class Sample(NamedTuple):
    columns: NDArray[np.int64]  # (rows, width): of the candidates that are kept
    log_weights: NDArray[np.float32]  # of how many each stands for, so a softmax's sum is, on average, that over all
    truth: NDArray[np.int64]  # these two are now columns of the sample
    action: NDArray[np.int64]


def sample_candidates(
    logits: NDArray[np.float32],
    truth: NDArray[np.int64],
    action: NDArray[np.int64],
    width: int,
    lots: NDArray[np.float64],
) -> Sample:
    """Keep the truth, the action and the best by `logits`, and a third by lot. Each row has one lot, from 0 to 1."""
    keys, shape = logits.astype(np.float64), (len(logits), width)
    sample = Sample(np.empty(shape, np.int64), np.zeros(shape, np.float32), truth.copy(), action.copy())
    _sample_all(keys, np.ascontiguousarray(lots), sample)
    return sample


@kernel
def _sample_all(keys: NDArray[np.float64], lots: NDArray[np.float64], sample: Sample) -> None:
    best = sample.columns.shape[1] - sample.columns.shape[1] // 3
    for row in range(len(keys)):
        own, columns, truth, action = keys[row], sample.columns[row], sample.truth[row], sample.action[row]
        own[action] = 1e30
        if truth != NONE:
            own[truth], sample.truth[row] = 2e30, 0
        sample.action[row] = truth != NONE and truth != action
        write_best(own, columns[:best])
        for column in columns[:best]:
            own[column] = math.nan
        _draw(own, lots[row], columns[best:], sample.log_weights[row, best:])


@kernel
def _draw(keys: NDArray[np.float64], lot: float, columns: NDArray[np.int64], log_weights: NDArray[np.float32]) -> None:
    """Take the other candidates at even steps from a random start, so each has the same chance. Those taken are NaN."""
    left = size = 0
    for key in keys:
        left += key > -math.inf
    step, passed = max(left / len(columns), 1.0), 0
    for column, key in enumerate(keys):
        if key > -math.inf:
            passed += 1
            if size < len(columns) and passed > (size + lot) * step:
                columns[size], log_weights[size], size = column, math.log(step), size + 1
    for column, key in enumerate(keys):
        if key == -math.inf and size < len(columns):
            columns[size], size = column, size + 1
