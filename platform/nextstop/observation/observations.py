"""What the policy sees for a batch of queries."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

NO_TABLE = np.empty((0, 0), np.float16)


class Widths(NamedTuple):
    state: int
    features: int  # of one candidate


class Observations(NamedTuple):
    state: NDArray[np.float32]  # (batch, state)
    candidate_ids: NDArray[np.int32]  # (batch, candidates); rows of places, or NONE
    features: NDArray[np.float16]  # (batch, candidates, features), or empty if there is a table
    mask: NDArray[np.bool_]  # (batch, candidates)
    given: NDArray[np.float32]  # (batch, candidates): logits in place of the policy's, or NaN. See `Policy.score`
    table: NDArray[np.float16] = NO_TABLE  # (candidates, features), when every place is every query's candidate


def widened(rows: NDArray, width: int, padding: int = 0) -> NDArray:
    """At least that many columns. Where every place is a candidate, rows grow as places arrive."""
    if rows.ndim != 2 or rows.shape[1] >= width:
        return rows
    return np.pad(rows, ((0, 0), (0, width - rows.shape[1])), constant_values=padding)


def stacked(parts: Sequence[NDArray], padding: int = 0) -> NDArray:
    width = max(part.shape[-1] for part in parts)
    return np.concatenate([widened(part, width, padding) for part in parts])
