"""Epsilon-greedy actions."""

import numpy as np
from numpy.typing import NDArray


def epsilon_greedy(
    logits: NDArray[np.float32], positions: NDArray[np.int64], epsilon: float, seed: int
) -> NDArray[np.int64]:
    """Return the chosen candidate of each row. Chance depends on the seed and the row's stream position alone."""
    first = int(positions.min())
    # Philox gives four numbers for each value of its counter, so row i belongs to position `first + i`.
    random = np.random.Generator(np.random.Philox(key=seed, counter=first))
    draws = random.random((int(positions.max()) - first + 1, 4))[positions - first]
    counted = np.isfinite(logits).cumsum(1)
    any_candidate = (counted > draws[:, 1:2] * counted[:, -1:]).argmax(1)
    return np.where(draws[:, 0] < epsilon, any_candidate, logits.argmax(1))
