"""A position for every check-in: the catalogue's, else the row's own, else that of an earlier row of the place."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nextstop.checkins.cells import Floats
from nextstop.checkins.source import Mask


def apply_catalogue(poi_ids: pa.Array, positions: Floats, catalogue: pa.Table) -> None:
    """Overwrite `positions`, of shape (2, rows), wherever the catalogue has one."""
    placed = catalogue.filter(catalogue["latitude"].is_valid())
    found = pc.index_in(poi_ids, placed["poi_id"].combine_chunks()).fill_null(-1).to_numpy()
    listed = np.array([placed["latitude"].to_numpy(), placed["longitude"].to_numpy()])
    positions[:, found >= 0] = listed[:, found[found >= 0]]


def first_positions(places: NDArray[np.int32], times: NDArray[np.int64], positions: Floats, good: Mask) -> Floats:
    """`positions`, with each gap filled from the first good row of its place that has one, if that row is earlier."""
    gaps = np.isnan(positions[0])
    if not (gaps & good).any():
        return positions
    order = np.argsort(times, kind="stable")
    rank = np.argsort(order)
    placed = good & ~gaps
    first = np.full(places.max() + 1, len(places))
    np.minimum.at(first, places[placed], rank[placed])
    rows = np.flatnonzero(gaps & (first[places] < rank))
    filled = positions.copy()
    filled[:, rows] = positions[:, order[first[places[rows]]]]
    return filled
