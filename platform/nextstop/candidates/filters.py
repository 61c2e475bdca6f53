"""The filters that a request's places must pass."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.appeal import visits_around
from nextstop.candidates.query import Query, distance_km
from nextstop.graph import schema
from nextstop.graph.schema import NONE, Arrays
from nextstop.numerics.kernels import kernel

_NO_ROWS = np.empty(0, np.int32)
_QUIET_SHARE = 0.15  # of an even spread over the day. With fewer visits around an hour, a place is taken to be closed
_PRIOR_VISITS = 8  # how many visits of its own weigh as much as the hours of a place's category, or of the city


class Filters(NamedTuple):
    """Arrays are sorted rows."""

    reach_km: float = math.inf  # the radius around the query's origin, as a chord
    new_only: bool = False
    categories: NDArray[np.int32] = _NO_ROWS  # any of these, if there are any
    excluded_categories: NDArray[np.int32] = _NO_ROWS
    excluded: NDArray[np.int32] = _NO_ROWS
    suggest: bool = False
    left_out_kinds: int = 0  # for `suggest`: a bit for each
    city_hour_share: float = 1.0  # for `suggest`: how busy the hour is everywhere


NO_FILTERS = Filters()


@kernel
def passes(graph: Arrays, query: Query, filters: Filters, place: int) -> bool:
    """Return whether a place meets the filters and may be offered to the query's user."""
    category = graph.places[place]["category"]
    return (
        (not len(filters.categories) or has_row(filters.categories, category))
        and distance_km(graph, query, place) <= filters.reach_km
        and schema.may_offer(graph, query.user, place)
        and not (filters.new_only and schema.has_visited(graph, query.user, place))
        and not (has_row(filters.excluded_categories, category) or has_row(filters.excluded, place))
        and (not filters.suggest or _is_worth_showing(graph, query, filters, place))
    )


@kernel
def _is_worth_showing(graph: Arrays, query: Query, filters: Filters, place: int) -> bool:
    record = graph.places[place]
    if record["suggest"] == schema.UNSTATED:
        may_be_a_home = record["privacy"] == schema.PRIVATE or not (record["shared"] or record["plainly_public"])
        if may_be_a_home or filters.left_out_kinds >> np.int64(record["kind"]) & 1:
            return False
    # Opening hours are read later, outside the kernels.
    return record["suggest"] != schema.NO and (record["has_hours"] or not is_quiet(graph, query, filters, place))


@kernel
def is_quiet(graph: Arrays, query: Query, filters: Filters, place: int) -> bool:
    """Return whether so few people go to a place, and to those of its category, at this hour that it may be closed."""
    record, usual = graph.places[place], filters.city_hour_share
    if record["category"] != NONE:
        category = graph.categories[record["category"]]
        usual = _hour_share(category["by_hour"], category["visits"], query, usual)
    return _hour_share(record["by_hour"], record["visits"], query, usual) < _QUIET_SHARE


@kernel
def _hour_share(by_hour: NDArray[np.int32], visits: int, query: Query, usual: float) -> float:
    around = max(0.0, visits_around(by_hour, query) - 1)  # a check-in or two may have been sent late
    return (24 * around + _PRIOR_VISITS * usual) / (visits + _PRIOR_VISITS)


@kernel
def has_row(rows: NDArray[np.int32], row: int) -> bool:
    """`rows` are sorted."""
    low, high = 0, len(rows)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rows[middle] < row else (low, middle)
    return low < len(rows) and rows[low] == row
