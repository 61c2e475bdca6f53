"""A position for every check-in: the catalogue's, else the row's own, else that of an earlier row of the place."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextstop.checkins.places.privacy import FAR_KM
from nextstop.checkins.rows import Rows
from nextstop.checkins.validation import rules
from nextstop.checkins.validation.source_file import Mask

_COORDINATES = ("latitude", "longitude")
_EARTH_RADIUS_KM = 6371.0088


def apply_catalogue(rows: Rows, catalogue: pa.Table) -> Mask:
    """Overwrite positions wherever the catalogue has one, and return the rows whose own was far from it."""
    found = pc.index_in(rows.words["poi_id"], catalogue["poi_id"].combine_chunks())
    positions = [catalogue[column].take(found).to_numpy() for column in _COORDINATES]
    far = _far_from(rows, *positions)
    for column, degrees in zip(_COORDINATES, positions, strict=True):
        np.copyto(rows[column], listed := degrees[rows["poi_id"]], where=~np.isnan(listed))
    return far


def far_from_first(rows: Rows, order: np.ndarray) -> Mask:
    """Return the rows that are far from their place's first row in `order`."""
    first = rows.first_at_each_place(order)
    return _far_from(rows, *(rows[column][first] for column in _COORDINATES))


def lend_positions(rows: Rows, among: np.ndarray, placed: Mask, *, from_the_past: bool) -> Mask:
    """Give the rows `among` that are not `placed` the position of their place's first that is. Return those left."""
    without = np.zeros(len(placed), bool)
    if not placed.all():
        gaps = among[~placed[among]]
        lenders = rows.first_at_each_place(among[placed[among]])[rows["poi_id"][gaps]]
        after_us = rows["timestamp"][gaps] - rows["timestamp"][lenders]
        without[gaps] = (lenders < 0) | from_the_past & ((after_us < 0) | (after_us == 0) & (gaps < lenders))
        for column in _COORDINATES:
            rows[column][gaps] = rows[column][lenders]
    return without


def _far_from(rows: Rows, latitudes: np.ndarray, longitudes: np.ndarray) -> Mask:
    """Return whether each row is over `FAR_KM` from the position at its place's code. It is not where either is NaN."""
    far = np.zeros(len(rows["poi_id"]), bool)
    for start in range(0, len(far), rules.BATCH_ROWS):
        places = rows["poi_id"][span := slice(start, start + rules.BATCH_ROWS)]
        ends = np.array([rows["latitude"][span], rows["longitude"][span], latitudes[places], longitudes[places]])
        moved = np.flatnonzero((ends[:2] != ends[2:]).any(axis=0))
        north, east, to_north, to_east = np.radians(ends[:, moved])
        across = np.cos(north) * np.cos(to_north) * np.sin((east - to_east) / 2) ** 2
        far[start + moved] = np.sin((north - to_north) / 2) ** 2 + across > np.sin(FAR_KM / _EARTH_RADIUS_KM / 2) ** 2
    return far
