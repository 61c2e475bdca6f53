"""Whole columns of positions, as two numbers or in one cell."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextstop.checkins.formats.headers import key_of
from nextstop.checkins.spill import in_batches
from nextstop.checkins.times.local_time import zone_name
from nextstop.checkins.validation import rules
from nextstop.checkins.validation.columns import is_among, to_numbers, trimmed
from nextstop.checkins.validation.rules import Cause
from nextstop.checkins.validation.source_file import SourceFile, mask, taken
from nextstop.errors import NextstopError

# WKT and GeoJSON put the longitude first.
_PAIR = (
    r"(?is)^(?:(?:srid=4326;)?point ?z? ?\( ?(?P<x>\S+) +(?P<y>[^ )]+)[^)]*\)"
    r'|(?:\{.*"coordinates": ?)?\[(?P<east>[^,]*),(?P<north>[^,\]]*)[^\]]*\].*'
    r"|\(?(?P<one>[^,]*),?(?P<two>.*?)\)?)$"
)
_SIDES = {"latitude": ("north_south", ("s", "south")), "longitude": ("east_west", ("w", "west"))}


def read_positions(source: SourceFile, *, are_chosen: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return latitudes and longitudes, with NaN where a row gives none or is bad."""
    if not source.headers.keys() & {"latitude", "position"}:
        return np.full(len(source.good), np.nan), np.full(len(source.good), np.nan)
    cells = source.table if "latitude" in source.headers else _halves(source)
    north, east = (_degrees(source, column, cells[column]) for column in _SIDES)
    source.reject(np.isnan(north) != np.isnan(east), Cause.HALF_POSITION)
    source.reject(rules.is_null_island(north, east), Cause.NULL_ISLAND)
    north[~source.good] = east[~source.good] = np.nan
    if not are_chosen:
        _refuse_exchanged(
            source, [pair for pair in zip(north[source.sample], east[source.sample], strict=True) if pair[0] == pair[0]]
        )
    return north, east


def _halves(source: SourceFile) -> dict[str, pa.ChunkedArray]:
    x, y, east, north, one, two = pc.extract_regex(trimmed(source.table["position"]), _PAIR).flatten()
    header = key_of(source.headers["position"])
    east, north = (north, east) if header.startswith("lat") else (east, north)
    one, two = (two, one) if header.startswith(("lon", "lng")) else (one, two)
    halves = {"latitude": (y, north, one), "longitude": (x, east, two)}
    return {column: pc.binary_join_element_wise(*ways, pa.scalar("", x.type)) for column, ways in halves.items()}


def _degrees(source: SourceFile, column: str, values: pa.ChunkedArray) -> np.ndarray:
    degrees = np.concatenate([_numbers(batch) for batch in in_batches(values)])
    if not pa.types.is_floating(values.type) and (is_gap := np.isnan(degrees)).any():
        is_gap[is_gap] = mask(pc.not_equal(trimmed(taken(values, np.flatnonzero(is_gap))), ""))
        source.reject(is_gap, Cause.NOT_A_NUMBER, column, values)
    (limit, beyond), (side, negative) = rules.DEGREES[column], _SIDES[column]
    source.reject(np.abs(degrees) > limit, beyond, column, values)
    if side in source.headers:
        degrees = np.where(is_among(pc.utf8_lower(trimmed(source.table[side])), negative), -np.abs(degrees), degrees)
    return degrees


def _numbers(values: pa.Array) -> np.ndarray:
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return values[:1].cast(pa.float64()) and values.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return to_numbers(pc.utf8_rtrim(trimmed(values), "°"))


def _refuse_exchanged(source: SourceFile, positions: list[tuple[float, float]]) -> None:
    def is_settled(north: float, east: float) -> bool:
        return -60 < north < 84 and not zone_name(north, east).startswith("Etc/")  # the zones of the open sea

    if sum(not is_settled(*pair) and is_settled(*pair[::-1]) for pair in positions) > max(1, 0.9 * len(positions)):
        raise NextstopError(
            f"{source.name}: latitude and longitude look exchanged. As they stand, the places are at sea or near a "
            "pole. Say which is which with --column latitude=HEADER --column longitude=HEADER, or with "
            "--column position=HEADER if one column has both and is right."
        )
