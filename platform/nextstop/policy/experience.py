"""What the policy saw and did for a block of check-ins, in columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.features.observations import Observations, concatenated, stacked

RANKED = 20  # how many places a prediction lists


class Experience(NamedTuple):
    observations: Observations
    position: NDArray[np.int64]  # in the stream
    user: NDArray[np.int64]
    place: NDArray[np.int64]  # where they went
    ranking: NDArray[np.int32]  # (rows, RANKED): places, best first, padded with NONE
    new_ranking: NDArray[np.int32]  # the same among new places only, for a first visit that is scored
    top_chance: NDArray[np.float64]  # the score of the ranking's first
    truth: NDArray[np.int64]  # which candidate is the true place, or NONE
    action: NDArray[np.int64]  # which candidate was chosen
    reward_terms: NDArray[np.float64]  # (rows, 3)
    logits: NDArray[np.float32]  # (rows, candidates): those that it acted on

    def take(self, rows: NDArray) -> "Experience":
        return Experience(self.observations.take(rows), *(column[rows] for column in self[1:]))

    def row_at(self, position: int) -> int | None:
        """Return the row of the check-in at a position of the stream, or None if that was not observed."""
        row = int(self.position.searchsorted(position))
        return row if row < len(self.position) and self.position[row] == position else None


def merge(shards: Sequence[Experience]) -> Experience | None:
    """Return the rows of all shards, in stream order."""
    if len(shards) <= 1:
        return shards[0] if shards else None
    observations, *columns, logits = zip(*shards, strict=True)
    joined = Experience._make([concatenated(observations), *map(np.concatenate, columns), stacked(logits)])
    return joined.take(joined.position.argsort())
