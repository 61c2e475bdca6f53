"""Where ids become integers."""

import heapq
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

NONE = -1  # in place of a row: no user, place, category or zone
_Scalar = TypeVar("_Scalar", bound=np.generic)


class IdIndex:
    """Gives each id a row, the lowest that is free, so that every copy of the graph gives the same one."""

    def __init__(self, ids: Iterable[str | None] = ()) -> None:
        self.ids = list(ids)  # by row; None where the row is free
        self.rows = {id_: row for row, id_ in enumerate(self.ids) if id_ is not None}
        self._free = [row for row, id_ in enumerate(self.ids) if id_ is None]

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, id_: str) -> bool:
        return id_ in self.rows

    def find(self, id_: str) -> int:
        """Return the id's row, or NONE."""
        return self.rows.get(id_, NONE)

    def find_all(self, ids: Sequence[str]) -> NDArray[np.int32]:
        """Return each id's row, or NONE."""
        return np.fromiter(map(self.rows.get, ids, repeat(NONE)), np.int32, len(ids))

    def add(self, id_: str) -> int:
        """Return the id's row, which is made if it has none."""
        if id_ not in self.rows:
            if not self._free:
                self._free.append(len(self.ids))
                self.ids.append(None)
            self.rows[id_] = heapq.heappop(self._free)
            self.ids[self.rows[id_]] = id_
        return self.rows[id_]

    def remove(self, row: int) -> None:
        id_, self.ids[row] = self.ids[row], None
        assert id_ is not None
        del self.rows[id_]
        heapq.heappush(self._free, row)


def with_row(array: NDArray[_Scalar], row: int) -> NDArray[_Scalar]:
    """Return the array itself if it has that row, or else a longer copy that ends in zeros."""
    if row < len(array):
        return array
    longer = np.zeros((row + row // 2 + 16, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
