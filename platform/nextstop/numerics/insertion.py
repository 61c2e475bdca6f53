"""Keeping the best few of many, in order, without sorting them all."""

from numpy.typing import NDArray

from nextstop.numerics.kernels import kernel


@kernel
def insert(ranking: NDArray, size: int, item: int, scores: NDArray) -> int:
    """Put an item among the first `size` of a ranking, and return the new size. `scores` is indexed by item.

    The earlier of equals comes first. Once the ranking is full, its worst drops out.

    >>> import numpy as np
    >>> ranking, size, scores = np.zeros(2, int), 0, np.array([0.1, 0.7, 0.3, 0.7, 0.7])
    >>> for item in range(5):
    ...     size = insert(ranking, size, item, scores)
    >>> ranking.tolist()
    [1, 3]

    """
    score = scores[item]
    if size == len(ranking):
        if not size or score <= scores[ranking[size - 1]]:
            return size
        size -= 1
    at = size
    while at and scores[ranking[at - 1]] < score:
        ranking[at], at = ranking[at - 1], at - 1
    ranking[at] = item
    return size + 1
