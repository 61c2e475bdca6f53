"""The visits in a graph as sparse matrices, with or without some of the pairs of user and place."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nextstop.graph import schema, windows
from nextstop.graph.graph import Graph

MOST_OWN = 128  # of one user's places count, so that a bot costs no more than anyone
_OUTING_S, _OUTING_STEPS = 8 * schema.HOUR_S, 3


class VisitHistory(NamedTuple):
    visits: sparse.csr_array  # (users, places): how often, in the window and before it
    users: NDArray[np.int64]  # these three for each visit in a window, in order of user and then of time
    places: NDArray[np.int32]
    times_s: NDArray[np.float64]
    records: NDArray[np.void]  # (places,) PLACE, with the `visitors` of this history

    @classmethod
    def of(cls, graph: Graph) -> Self:
        records = graph.arrays.places[: max(graph.descriptions, default=-1) + 1].copy()
        lengths, visited = windows.lengths_of(graph.arrays.windows), windows.joined(graph.arrays.windows)
        users = np.flatnonzero(lengths)
        rows = np.repeat(np.arange(len(users)), lengths[users])
        former = schema.edges(graph.arrays, schema.FORMER)
        cells = np.concatenate([rows, np.searchsorted(users, former.owners)]), np.r_[visited["place"], former.members]
        counts = np.concatenate([np.ones(len(rows)), former.counts], dtype=np.float32)
        visits = sparse.csr_array((counts, cells), shape=(len(users), len(records)))
        return cls(visits, rows, visited["place"].copy(), visited["time_s"].copy(), records)

    def without(self, hidden: sparse.csr_array) -> Self:
        """Return the history as if some pairs, a boolean matrix, had never been."""
        kept, records = ~hidden[self.users, self.places], self.records.copy()
        records["visitors"] -= np.bincount(hidden.indices, minlength=len(records))
        visits = self.visits - self.visits * hidden
        return type(self)(visits, self.users[kept], self.places[kept], self.times_s[kept], records)

    def public(self) -> Self:
        """Leave out the visits to private places, which must not link one visitor to where another goes."""
        shared = self.records["shared"]
        visits, kept = sparse.csr_array(self.visits * shared), shared[self.places]
        visits.eliminate_zeros()
        return type(self)(visits, self.users[kept], self.places[kept], self.times_s[kept], self.records)

    def capped(self) -> sparse.csr_array:
        """Return `visits`, with each user's most visited places only."""
        table = self.visits.tocoo()
        order = np.lexsort((-table.data, table.row))
        kept = order[np.arange(len(order)) - self.visits.indptr[table.row] < MOST_OWN]
        return sparse.csr_array((table.data[kept], (table.row[kept], table.col[kept])), shape=table.shape)

    def moves(self) -> sparse.csr_array:
        """Count the people who took in two places on one outing, less for each stop between: (places, places)."""
        found = []
        for steps in range(1, _OUTING_STEPS + 1):
            (user, later_user), (start, end), (start_s, end_s) = (
                (column[:-steps], column[steps:]) for column in (self.users, self.places, self.times_s)
            )
            moved = (user == later_user) & (start != end) & (end_s - start_s < _OUTING_S)
            found.append(np.stack([user, start, end, np.full(len(user), steps)])[:, moved])
        user, start, end, apart = np.concatenate(found, axis=1)
        size = len(self.records)
        _, first = np.unique((user * size + start) * size + end, return_index=True)
        one_way = sparse.csr_array((1 / apart[first], (start[first], end[first])), (size, size), np.float32)
        return one_way + one_way.T
