"""A query, which says who is asking and when, and where they last checked in."""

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
    gap_s: float = -1.0  # since the user's last check-in; negative if there is none before
    by_taste: bool = False  # whether discovery alone orders the new places, with no regard to hour or position


def query_at(graph: Graph, user_id: str, time_s: float, utc_offset_s: int) -> Query:
    """Return a query from the place of the user's last check-in."""
    user, time_s = graph.users.find(user_id), float(time_s)
    if user == NONE:
        return Query(user, time_s, time_s + utc_offset_s, False, (0.0, 0.0, 0.0))
    last = graph.window(user)[-1]
    x, y, z = graph.arrays.places["point"][last["place"]].tolist()
    return Query(user, time_s, time_s + utc_offset_s, True, (x, y, z), time_s - float(last["time_s"]))


@kernel
def clipped(gap_s: float) -> float:
    """Move a gap by whole weeks, so that hours and weekdays still agree, into the range that the policy knows."""
    if gap_s < 0:
        return gap_s % WEEK_S
    return min(gap_s, (_LONGEST_GAP_WEEKS - 1) * WEEK_S + gap_s % WEEK_S)


@kernel
def distance_km(graph: Arrays, query: Query, place: int) -> float:
    return chord_km(query.origin, schema.point_of(graph, place)) if query.located else 0.0
