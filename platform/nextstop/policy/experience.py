"""What the policy saw and did for a block of check-ins, in columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.features.observations import Observations, concatenated
from nextstop.policy.scored_rows import ScoredRows, merged


class GraphSize(NamedTuple):
    users: int = 0
    places: int = 0
    visits: int = 0  # in users' windows
    visit_edges: int = 0  # distinct pairs of user and place


class Experience(NamedTuple):
    observations: Observations  # with only the candidates that are replayed
    log_weights: NDArray[np.float32]  # (rows, candidates): of how many each stands for. No columns if all are there
    truth: NDArray[np.int64]  # which of them is the true place, or NONE
    action: NDArray[np.int64]  # which was chosen
    position: NDArray[np.int64]  # in the stream
    user: NDArray[np.int64]
    place: NDArray[np.int64]  # where they went
    ranking: NDArray[np.int32]  # (rows, RANKED): places, best first, padded with NONE
    new_ranking: NDArray[np.int32]  # the same among new places only, for a first visit that is scored
    rival_ranking: NDArray[np.int32]  # the same by other weights, if there are any; or else no columns
    top_chance: NDArray[np.float64]  # the score of the ranking's first
    reward_terms: NDArray[np.float64]  # (rows, 3)
    scored: ScoredRows | None = None  # the held-out rows among these: the policy's, and then the baselines'
    graph_size: GraphSize = GraphSize()  # after these check-ins

    def take(self, rows: NDArray) -> "Experience":
        """Return some rows. `scored` stays whole."""
        return Experience._make([self.observations.take(rows), *(column[rows] for column in self[1:-2]), *self[-2:]])

    def row_at(self, position: int) -> int | None:
        """Return the row of the check-in at a position of the stream, or None if that was not observed."""
        row = int(self.position.searchsorted(position))
        return row if row < len(self.position) and self.position[row] == position else None


def merge(shards: Sequence[Experience]) -> Experience | None:
    """Return the rows of all shards, in stream order."""
    if len(shards) <= 1:
        return shards[0] if shards else None
    observations, *columns, scored, sizes = zip(*shards, strict=True)
    rest = merged([each for each in scored if each]), sizes[-1]
    joined = Experience._make([concatenated(observations), *map(np.concatenate, columns), *rest])
    return joined if (np.diff(joined.position) > 0).all() else joined.take(joined.position.argsort())
