"""What the policy saw and did for some check-ins, in columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.observation.observations import NO_TABLE, stacked


class Experience(NamedTuple):
    position: NDArray[np.int64]  # in the stream
    user: NDArray[np.int64]
    state: NDArray[np.float32]  # these four as in `Observations`
    features: NDArray[np.float16]
    mask: NDArray[np.bool_]
    given: NDArray[np.float32]
    ranking: NDArray[np.int32]  # (rows, 20): places, best first, padded with NONE
    new_ranking: NDArray[np.int32]  # the same among new places only, for a first visit that is scored
    truth: NDArray[np.int64]  # which candidate is the true place, or NONE
    action: NDArray[np.int64]  # which candidate was chosen
    chosen: NDArray[np.int32]  # its place
    reward_terms: NDArray[np.float64]  # (rows, 3)
    table: NDArray[np.float16] = NO_TABLE  # as in `Observations`; the one field that is no column

    def take(self, rows: NDArray) -> "Experience":
        return Experience._make([*(column[rows] for column in self[:-1]), self.table])

    def row_at(self, position: int) -> int | None:
        row = int(self.position.searchsorted(position))
        return row if row < len(self.position) and self.position[row] == position else None

    def acted(self) -> "Experience":
        """Without the rows that had no candidate, and so no action."""
        has_candidates = self.mask.any(1)
        return self if has_candidates.all() else self.take(np.flatnonzero(has_candidates))


def merge(shards: Sequence[Experience]) -> Experience | None:
    """The rows of all shards, in stream order."""
    if len(shards) <= 1:
        return shards[0] if shards else None
    *columns, tables = zip(*shards, strict=True)
    joined = Experience._make([*map(stacked, columns), max(reversed(tables), key=len)])
    return joined.take(joined.position.argsort())
