"""The best of each row's candidates."""

import numpy as np
from numpy.typing import NDArray

from nextstop.graph.schema import NONE
from nextstop.numerics.insertion import insert
from nextstop.numerics.kernels import kernel

RANKED = 20  # how many places a prediction lists


def ranking(candidates: NDArray[np.int32], scores: NDArray[np.floating], length: int = RANKED) -> NDArray[np.int32]:
    """Return each row's best candidates, (rows, length), padded with NONE. None has a score of minus infinity."""
    best = np.full((len(scores), length), NONE, np.int32)
    _rank_all(candidates, np.asarray(scores, np.float64), np.empty(min(length, scores.shape[1]), np.int64), best)
    return best


@kernel
def write_best(scores: NDArray[np.float64], columns: NDArray[np.int64]) -> None:
    """Fill `columns` with those of the highest scores, best first, and the earlier of equals first."""
    size = 0
    for column in range(len(scores)):
        size = insert(columns, size, column, scores)


@kernel
def _rank_all(candidates: NDArray, scores: NDArray, columns: NDArray[np.int64], best: NDArray[np.int32]) -> None:
    for row in range(len(best)):
        write_best(scores[row], columns)
        for rank, column in enumerate(columns):
            if scores[row, column] > -np.inf:
                best[row, rank] = candidates[row, column]
