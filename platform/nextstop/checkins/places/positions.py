"""A position for every check-in: the catalogue's, else the row's own, else that of an earlier row of the place."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nextstop.checkins.places.privacy import FAR_KM
from nextstop.checkins.rows import Rows
from nextstop.checkins.validation import rules
from nextstop.checkins.validation.source_file import Mask

_COORDINATES = ("latitude", "longitude")
_EARTH_RADIUS_KM = 6371.0088


def apply_catalogue(rows: Rows, poi_ids: pa.Array, catalogue: pa.Table) -> Mask:
    """Overwrite positions wherever the catalogue has one, and return the rows whose own was far from it.

    `poi_ids` holds the id of each code.
    """
    found = pc.index_in(poi_ids, catalogue["poi_id"].combine_chunks())
    positions = [catalogue[column].take(found).to_numpy() for column in _COORDINATES]
    far = _far_from(rows, *positions)
    for column, degrees in zip(_COORDINATES, positions, strict=True):
        listed = degrees[rows["poi_id"]]
        np.copyto(rows[column], listed, where=~np.isnan(listed))
    return far


def far_from_first(rows: Rows, order: NDArray[np.int64]) -> Mask:
    """Return the rows that are far from their place's first row in `order`."""
    first = np.full(rows["poi_id"].max() + 1, len(order) - 1)
    np.minimum.at(first, rows["poi_id"][order], np.arange(len(order)))
    return _far_from(rows, *(rows[column][order[first]] for column in _COORDINATES))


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


def _far_from(rows: Rows, latitudes: NDArray[np.float64], longitudes: NDArray[np.float64]) -> Mask:
    """Whether each row is over `FAR_KM` from the position at its place's code. It is not where either is NaN."""
    far = np.zeros(len(rows), bool)
    for start in range(0, len(rows), rules.BATCH_ROWS):
        batch = rows[start : start + rules.BATCH_ROWS]
        ends = np.array(
            [batch["latitude"], batch["longitude"], latitudes[batch["poi_id"]], longitudes[batch["poi_id"]]]
        )
        moved = np.flatnonzero((ends[:2] != ends[2:]).any(axis=0))
        north, east, to_north, to_east = np.radians(ends[:, moved])
        haversine = np.sin((north - to_north) / 2) ** 2
        haversine += np.cos(north) * np.cos(to_north) * np.sin((east - to_east) / 2) ** 2
        far[start + moved] = haversine > np.sin(FAR_KM / _EARTH_RADIUS_KM / 2) ** 2
    return far
