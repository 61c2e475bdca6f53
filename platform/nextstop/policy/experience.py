"""What the policy saw and did for some check-ins, in columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Experience(NamedTuple):
    position: NDArray[np.int64]  # in the stream
    user: NDArray[np.int64]
    state: NDArray[np.float32]  # these three as in `Observations`
    features: NDArray[np.float16]
    mask: NDArray[np.bool_]
    ranking: NDArray[np.int32]  # (rows, 20): places, best first, padded with NONE
    truth: NDArray[np.int64]  # which candidate is the true place, or NONE
    action: NDArray[np.int64]  # which candidate was chosen
    reward_terms: NDArray[np.float64]  # (rows, 3)

    def take(self, rows: NDArray) -> "Experience":
        return Experience._make(column[rows] for column in self)


def merge(shards: Sequence[Experience]) -> Experience | None:
    """The rows of all shards, in stream order."""
    if len(shards) <= 1:
        return shards[0] if shards else None
    joined = Experience._make(np.concatenate(columns) for columns in zip(*shards, strict=True))
    return joined.take(joined.position.argsort())
