"""Who is asking, when, from where, and for what."""

import math
from typing import NamedTuple

from nextstop.graph import layout
from nextstop.graph.geometry import Point, chord_km
from nextstop.graph.layout import NONE, WEEK_S, Arrays
from nextstop.kernel import kernel

_LONGEST_GAP_WEEKS = 4


class Query(NamedTuple):
    user: int  # NONE for a newcomer
    time_s: float
    local_s: float  # `time_s` plus the local offset
    located: bool  # whether `origin` is known
    origin: Point
    reach_km: float = math.inf  # the radius filter, as a chord
    category: int = NONE
    new_only: bool = False
    by_taste: bool = False  # whether to rank new places by discovery alone, with no regard to hour or position


@kernel
def clipped(gap_s: float) -> float:
    """A gap moved by whole weeks, so that hours and weekdays still agree, into the range that the policy knows."""
    if gap_s < 0:
        return gap_s % WEEK_S
    return min(gap_s, (_LONGEST_GAP_WEEKS - 1) * WEEK_S + gap_s % WEEK_S)


@kernel
def distance_km(graph: Arrays, query: Query, place: int) -> float:
    return chord_km(query.origin, layout.point_of(graph, place)) if query.located else 0.0


@kernel
def passes(graph: Arrays, query: Query, place: int) -> bool:
    """Whether a place meets the query's filters and may be offered to its user."""
    return (
        (query.category == NONE or graph.places[place]["category"] == query.category)
        and distance_km(graph, query, place) <= query.reach_km
        and layout.may_offer(graph, query.user, place)
        and not (query.new_only and layout.has_visited(graph, query.user, place))
    )
