"""Where a user says that they are, how likely that is if a place is their next, and the places that it points to."""

import math
from typing import TYPE_CHECKING, NamedTuple

from nextstop.candidates.query import Query
from nextstop.candidates.top_k import TopK, is_full, offer
from nextstop.graph import schema
from nextstop.graph.geometry import EARTH_RADIUS_KM, Point, cubes_within, squared_km
from nextstop.graph.schema import Arrays
from nextstop.numerics.kernels import kernel, routine

if TYPE_CHECKING:
    from nextstop.features.user import Habits

_DEPTH = 64  # how far down a cube's list the search reads
_PERSON = 0.02  # what each of a place's visitors is worth, where one visit of the user's own is 1


class Vicinity(NamedTuple):
    """The next place is normally distributed around `point`, with a deviation on each axis between two bounds."""

    point: Point
    low_km: float = 0.05
    high_km: float = 5.0

    def __bool__(self) -> bool:
        return self.low_km > 0

    @classmethod
    def around(cls, point: Point, near_km: float | None) -> "Vicinity":
        return cls(point) if near_km is None else cls(point, near_km / 1.1, near_km * 1.1)


NO_VICINITY = Vicinity((0.0, 0.0, 0.0), 0.0, 0.0)


@kernel
def log_likelihood(vicinity: Vicinity, at: Point) -> float:
    """Return the log of the density per km² at a point: the Gaussians' mean, taken evenly over their log widths."""
    squared, low, high = max(squared_km(vicinity.point, at), 1e-12), vicinity.low_km, vicinity.high_km
    between = -math.expm1(squared / 2 * (1 / (high * high) - 1 / (low * low)))
    return math.log(between / (2 * math.pi * squared * math.log(high / low))) - squared / (2 * high * high)


@routine
def closest(graph: Arrays, habits: "Habits", query: Query, vicinity: Vicinity, top_k: TopK) -> None:
    """Fill the open span with the user's own places and popular ones, by how well each explains the position."""
    for row, place in enumerate(habits.places):
        _offer(graph, query, vicinity, top_k, place, habits.features[row]["visits"])
    for entry in schema.ranked(graph, schema.FORMER, query.user)[: 4 * _DEPTH]:
        _offer(graph, query, vicinity, top_k, entry["member"], entry["count"] / 4)
    radius_km, room = max(0.3, 2 * vicinity.low_km), top_k.span[0]["stop"] - top_k.span[0]["start"]
    depth, is_narrow = max(_DEPTH, room), len(top_k.filters.categories) or top_k.filters.suggest
    while True:
        is_near_any = False
        for cube in top_k.cubes[: cubes_within(vicinity.point, min(radius_km, top_k.filters.reach_km), top_k.cubes)]:
            for entry in schema.ranked(graph, schema.IN_CUBE, cube)[:depth]:
                is_near_any = True
                _offer(graph, query, vicinity, top_k, entry["member"], 0.0)
        is_enough = radius_km >= vicinity.high_km and is_near_any and _is_full_within(graph, vicinity, top_k, radius_km)
        if is_enough or radius_km >= min(top_k.filters.reach_km, EARTH_RADIUS_KM):
            return
        radius_km, depth = 4.25 * radius_km, depth if is_narrow else max(_DEPTH, room) // 4  # far ones must be popular


@kernel
def _offer(graph: Arrays, query: Query, vicinity: Vicinity, top_k: TopK, place: int, own_visits: float) -> None:
    weight = math.log(own_visits + _PERSON * (graph.places[place]["people"] + 1))
    offer(graph, query, top_k, place, weight + log_likelihood(vicinity, schema.point_of(graph, place)))


@kernel
def _is_full_within(graph: Arrays, vicinity: Vicinity, top_k: TopK, radius_km: float) -> bool:
    """The user's own places fill the span at first, however far away they are."""
    worst = schema.point_of(graph, top_k.places[top_k.span[0]["stop"] - 1]) if is_full(top_k) else (math.inf, 0.0, 0.0)
    return squared_km(vicinity.point, worst) <= 4 * radius_km * radius_km
