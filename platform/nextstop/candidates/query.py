"""A query, which says who is asking and when, and where they last checked in."""

import math
from typing import NamedTuple

from nextstop.graph import schema
from nextstop.graph.geometry import Point, chord_km
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE, WEEK_S, Arrays
from nextstop.numerics.kernels import direct, kernel

_LONGEST_GAP_WEEKS = 4


class Query(NamedTuple):
    user: int  # NONE for a newcomer
    time_s: float
    local_s: float  # `time_s` plus the local offset
    located: bool  # whether `origin` is known
    origin: Point
    gap_s: float = -1.0  # since the user's last check-in; negative if there is none before
    by_taste: bool = False  # whether discovery alone orders the new places, with no regard to hour or position


class Timing(NamedTuple):
    """How a model reads the time of a query."""

    is_told: bool = True  # if not, it goes by the time of the user's last check-in
    away_s: float = math.inf  # after a longer gap, new places go by taste


def query_at(graph: Graph, user_id: str, time_s: float, utc_offset_s: int) -> Query:
    """Return a query from the place of the user's last check-in."""
    return query_of(graph.arrays, graph.users.find(user_id), float(time_s), int(utc_offset_s))


@direct
@kernel
def query_of(graph: Arrays, user: int, time_s: float, utc_offset_s: int) -> Query:
    if user == NONE:
        return Query(user, time_s, time_s + utc_offset_s, False, (0.0, 0.0, 0.0), -1.0, False)
    last = schema.window_of(graph, user)[-1]
    origin = schema.point_of(graph, last["place"])
    return Query(user, time_s, time_s + utc_offset_s, True, origin, time_s - last["time_s"], False)


@kernel
def timed(graph: Arrays, query: Query, timing: Timing, may_go_by_taste: bool) -> Query:
    """Return a query as the model takes it."""
    user, time_s, local_s, located, origin, gap_s, by_taste = query
    if not timing.is_told:
        window, gap_s = schema.window_of(graph, user), -1.0
        time_s = window[-1]["time_s"] if len(window) else graph.clock[0]["time_s"]
        local_s = time_s + (window[-1]["utc_offset_s"] if len(window) else 0)
    # Where a user was weeks ago, and the hour when someone asks about them, say little of their next outing.
    return Query(user, time_s, local_s, located, origin, gap_s, by_taste or (may_go_by_taste and gap_s > timing.away_s))


@kernel
def clipped(gap_s: float) -> float:
    """Move a gap by whole weeks, so that hours and weekdays still agree, into the range that the policy knows."""
    if gap_s < 0:
        return gap_s % WEEK_S
    return gap_s if gap_s < _LONGEST_GAP_WEEKS * WEEK_S else (_LONGEST_GAP_WEEKS - 1) * WEEK_S + gap_s % WEEK_S


@kernel
def distance_km(graph: Arrays, query: Query, place: int) -> float:
    return chord_km(query.origin, schema.point_of(graph, place)) if query.located else 0.0
