"""A query, which says who is asking, when and from where, and the filters that its candidates must pass."""

import math
from typing import NamedTuple

from nextstop.graph import schema
from nextstop.graph.geometry import Point, chord_km
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE, WEEK_S, Arrays
from nextstop.numerics.kernels import kernel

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


def query_at(graph: Graph, user_id: str, time_s: float, utc_offset_s: int) -> Query:
    """Return a query without filters, from the place of the user's last check-in."""
    user = graph.users.find(user_id)
    x, y, z = (
        (0.0, 0.0, 0.0) if user == NONE else graph.arrays.places["point"][graph.window(user)["place"][-1]].tolist()
    )
    return Query(user, float(time_s), float(time_s + utc_offset_s), user != NONE, (x, y, z))


@kernel
def clipped(gap_s: float) -> float:
    """Move a gap by whole weeks, so that hours and weekdays still agree, into the range that the policy knows."""
    if gap_s < 0:
        return gap_s % WEEK_S
    return min(gap_s, (_LONGEST_GAP_WEEKS - 1) * WEEK_S + gap_s % WEEK_S)


@kernel
def distance_km(graph: Arrays, query: Query, place: int) -> float:
    return chord_km(query.origin, schema.point_of(graph, place)) if query.located else 0.0


@kernel
def passes(graph: Arrays, query: Query, place: int) -> bool:
    """Return whether a place meets the query's filters and may be offered to its user."""
    return (
        (query.category == NONE or graph.places[place]["category"] == query.category)
        and distance_km(graph, query, place) <= query.reach_km
        and schema.may_offer(graph, query.user, place)
        and not (query.new_only and schema.has_visited(graph, query.user, place))
    )
