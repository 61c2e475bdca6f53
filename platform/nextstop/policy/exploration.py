"""Epsilon-greedy actions."""

import numpy as np
from numpy.typing import NDArray


def lots_at(positions: NDArray[np.int64], seed: int) -> NDArray[np.float64]:
    """Return four random numbers for each position of a stream, which depend on nothing else but the seed."""
    first = int(positions.min())
    random = np.random.Generator(np.random.Philox(key=seed, counter=first))  # it gives four for each of its counts
    return random.random((int(positions.max()) - first + 1, 4))[positions - first]


def epsilon_greedy(
    logits: NDArray[np.float32], positions: NDArray[np.int64], epsilon: float, seed: int
) -> NDArray[np.int64]:
    """Return the chosen candidate of each row. It goes by the first two of the row's lots."""
    draws, actions = lots_at(positions, seed), logits.argmax(1)
    rows = np.flatnonzero(draws[:, 0] < epsilon)
    counted = np.isfinite(logits[rows]).cumsum(1)
    actions[rows] = (counted > draws[rows, 1:2] * counted[:, -1:]).argmax(1)
    return actions
