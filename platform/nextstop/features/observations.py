"""What the policy sees for a block of queries, in columns."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.choice import USUAL, Search
from nextstop.candidates.query import Query
from nextstop.discovery.atlas import Atlas, unfitted
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE
from nextstop.representation.embeddings import Embeddings

NO_TABLE = np.empty((0, 0), np.float16)


class World(NamedTuple):
    """All that an observation is read from."""

    graph: Graph
    embeddings: Embeddings
    atlas: Atlas = unfitted()


class Widths(NamedTuple):
    state: int
    features: int  # of one candidate


class Hint(IntEnum):
    """Each is 0 where it does not apply."""

    TASTE = 0  # for a user who has been away: a new place's share of the usual new ones, by discovery alone
    FAR_CAP = 1  # for a place in another city: the most that all such can share, so soon after the last check-in
    NEARNESS = 2  # the log-likelihood of the position that was given, were this place the next
    IS_NEW = 3  # 1 for a place that the user has never visited
    IS_UNTRIED = 4  # 1 for one of those that is newly listed


class Observations(NamedTuple):
    state: NDArray[np.float32]  # (rows, state)
    candidates: NDArray[np.int32]  # (rows, candidates); rows of places, or NONE
    features: NDArray[np.floating]  # (rows, candidates, features), or empty if there is a table
    given: NDArray[np.float32]  # (rows, candidates): logits in place of the policy's, or NaN
    hints: NDArray[np.float32]  # (rows, candidates, Hint): what the chances go by, beside the logits
    table: NDArray[np.float16] = NO_TABLE  # (candidates, features), when every place is every query's candidate

    @property
    def mask(self) -> NDArray[np.bool_]:
        return self.candidates != NONE

    def take(self, rows: NDArray) -> "Observations":
        return Observations._make([*(column[rows] for column in self[:-1]), self.table])

    def inputs(self) -> dict[str, NDArray]:
        """Return what a Q-head takes, in the same memory. A table becomes features that all rows share."""
        features = self.table[None] if len(self.table) else self.features
        return {"state": self.state, "features": features, "mask": self.mask, "given": self.given}


class ObservationBuffer(Protocol):
    """A block of observations that is being written, one row for each query."""

    def __len__(self) -> int: ...

    def add(self, world: World, query: Query, search: Search = USUAL) -> None:
        """Choose a query's candidates, and write down what the policy is to know of it and of them."""

    def finish(self) -> Observations:
        """Return the rows, of which there must be one, and begin again. They hold until the next is added."""


def concatenated(parts: Sequence[Observations]) -> Observations:
    """Return the rows of several blocks, with the newest table."""
    state, candidates, features, given, hints, tables = zip(*parts, strict=True)
    table, width = max(reversed(tables), key=len), max(each.shape[1] for each in hints)
    hints = tuple(
        each if each.shape[1] == width else np.pad(each, ((0, 0), (0, width - each.shape[1]), (0, 0))) for each in hints
    )
    columns = np.concatenate(state), stacked(candidates, NONE), np.concatenate(features), stacked(given)
    return Observations(*columns, np.concatenate(hints), table)


def widened(rows: NDArray, width: int, padding: int = 0) -> NDArray:
    """Return rows with at least that many columns. Where every place is a candidate, they grow as places arrive."""
    if rows.ndim != 2 or rows.shape[1] >= width:
        return rows
    return np.pad(rows, ((0, 0), (0, width - rows.shape[1])), constant_values=padding)


def stacked(parts: Sequence[NDArray], padding: int = 0) -> NDArray:
    """Return rows of different widths as one array."""
    width = max(part.shape[-1] for part in parts)
    return np.concatenate([widened(part, width, padding) for part in parts])
