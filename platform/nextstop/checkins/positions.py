"""A position for every check-in: the catalogue's, else the row's own, else that of an earlier row of the place."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nextstop.checkins.rows import Rows
from nextstop.checkins.source import Mask

_COORDINATES = ("latitude", "longitude")


def apply_catalogue(rows: Rows, poi_ids: pa.Array, catalogue: pa.Table) -> None:
    """Overwrite positions wherever the catalogue has one. `poi_ids` holds the id of each code."""
    found = pc.index_in(poi_ids, catalogue["poi_id"].combine_chunks())
    for column in _COORDINATES:
        listed = catalogue[column].take(found).to_numpy()[rows["poi_id"]]
        np.copyto(rows[column], listed, where=~np.isnan(listed))


def lend_positions(rows: Rows, order: NDArray[np.int64], placed: Mask) -> Mask:
    """Give each row that is not `placed` the position of its place's first row that is, if that is earlier in `order`.

    Returns the rows of `order` that are left without.
    """
    without = np.zeros(len(rows), bool)
    lends = placed[order]
    if lends.all():
        return without
    places = rows["poi_id"][order]
    first = np.full(places.max() + 1, len(order))
    np.minimum.at(first, places[lends], np.flatnonzero(lends))
    gaps = np.flatnonzero(~lends)
    lenders = first[places[gaps]]
    lent = lenders < gaps
    without[order[gaps[~lent]]] = True
    gaps, lenders = order[gaps[lent]], order[lenders[lent]]
    for column in _COORDINATES:
        rows[column][gaps] = rows[column][lenders]
    return without
