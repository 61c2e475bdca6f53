"""The graph's arrays, and the questions that kernels ask of them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.places.privacy import REGULAR_DAYS
from nextstop.graph import adjacency, windows
from nextstop.graph.adjacency import Adjacency
from nextstop.graph.geometry import Point
from nextstop.graph.id_index import NONE
from nextstop.graph.windows import Windows
from nextstop.numerics.kernels import inlined, kernel

HOUR_S, DAY_S, WEEK_S = 3600.0, 86_400.0, 604_800.0
HALF_LIVES_DAYS = (1.0, 7.0, 30.0)  # of a place's recent popularity
OUTING_GAP_S = 4 * HOUR_S  # check-ins closer in time than this belong to one outing

# The adjacency lists: what the key holds -> the members: what their count is.
VISITED_BY = 1  # place -> user: visits in that user's window
FORMER = 2  # user -> place: visits that have left the window
# These five count only the moves between two public places.
ALSO_VISIT = 3  # place -> next place: moves
ALSO_VISIT_PEOPLE = 4  # place -> next place: people who made the move
ALSO_VISIT_OUTING = 5  # place -> next place: moves within an outing
REACHED_FROM = 6  # place -> place before: people who made the move
NEXT_CATEGORY = 7  # category -> next category: moves
ON_DAY = 8  # day of the stream -> place: visits
# These four hold open, public places only. The count is one more than the people who have the place in their window.
IN_CATEGORY = 9
IN_ZONE = 10
IN_CUBE = 11
ANYWHERE = 12
UNSETTLED = 13  # places that have turned public or private, and whose moves are yet to follow

UNSTATED, PUBLIC, PRIVATE = 0, 1, 2
YES, NO = 1, 2

PLACE = np.dtype(
    [
        ("point", "f8", 3),
        ("recent", "f8", len(HALF_LIVES_DAYS)),  # decayed visits, as of the clock's `epoch_day`
        ("category", "i4"),
        ("zone", "i4"),
        ("visits", "i4"),
        ("people", "i4"),  # users with the place in their window
        ("visitors", "i4"),  # users with the place in their window or among their former places
        ("weekend_visits", "i4"),
        ("indexed_as", "i4"),  # its count in the indexes, or 0 if it is not in them
        ("privacy", "i1"),  # UNSTATED, PUBLIC or PRIVATE
        ("open", "?"),  # false for a closed place and for an unused row
        ("catalogued", "?"),  # added by the operator, not by a visitor
        ("privacy_catalogued", "?"),  # the operator gave `private`
        ("kept", "?"),  # added by the operator singly, so that it outlasts its visitors
        ("plainly_public", "?"),  # by its category
        ("has_regular", "?"),  # it stays true when the regular has gone, or their home would turn public
        ("shared", "?"),  # public, so that what people did before and after it is counted for everyone
        ("kind", "i1"),  # see `categories.kind_number`
        ("suggest", "i1"),  # UNSTATED, YES or NO
        ("has_hours", "?"),
        ("by_hour", "i4", 24),
    ],
    align=True,
)
CATEGORY = np.dtype([("visits", "i4"), ("by_hour", "i4", 24)])
CLOCK = np.dtype(
    [
        ("time_s", "f8"),  # of the latest check-in
        ("stream_day", "f8"),  # days since the first check-in, with long silences of the whole stream cut short
        ("epoch_day", "f8"),
        ("decay", "f8", len(HALF_LIVES_DAYS)),  # from `epoch_day` to `stream_day`
    ]
)


class Arrays(NamedTuple):
    """All of the graph but its names."""

    places: NDArray[np.void]
    categories: NDArray[np.void]
    clock: NDArray[np.void]  # one record
    adjacency: Adjacency
    windows: Windows
    position: NDArray[np.int64]  # one number: how many check-ins have been counted
    longest_window: int
    former_places: int  # the most that a user has
    visitors_needed: tuple[int, ...]  # as in `VisitorsNeeded`
    has_paths: bool  # without them it knows who has been where, and what is private, but can give no candidates


class Edges(NamedTuple):
    owners: NDArray[np.int64]
    members: NDArray[np.int32]
    counts: NDArray[np.int32]


@kernel
def key(relation: int, owner: int) -> int:
    return relation << 56 | owner & (1 << 56) - 1


def edges(graph: Arrays, relation: int) -> Edges:
    lists = adjacency.listed(graph.adjacency, key(relation, 0), key(relation + 1, 0) - 1)
    return Edges((lists.keys - key(relation, 0)).repeat(lists.lengths), lists.members, lists.counts)


@kernel
def count(graph: Arrays, relation: int, owner: int, member: int) -> int:
    return adjacency.count(graph.adjacency, key(relation, owner), member) if member != NONE else 0


@inlined
def ranked(graph: Arrays, relation: int, owner: int) -> NDArray[np.void]:
    """Return a view of one list, highest count first."""
    start, stop = adjacency.bounds(graph.adjacency, key(relation, owner))
    return graph.adjacency.entries[start:stop]


@inlined
def window_of(graph: Arrays, user: int) -> NDArray[np.void]:
    return windows.of(graph.windows, user)


@kernel
def point_of(graph: Arrays, place: int) -> Point:
    at = graph.places[place]["point"]
    return at[0], at[1], at[2]


@kernel
def is_private(graph: Arrays, place: int) -> bool:
    record = graph.places[place]
    if record["privacy"] != UNSTATED:
        return record["privacy"] == PRIVATE
    return record["visitors"] < graph.visitors_needed[0 if record["plainly_public"] else 1 + record["has_regular"]]


@kernel
def is_regular(graph: Arrays, user: int, place: int, window: NDArray[np.void]) -> bool:
    """Return whether the user has come on enough days. A visit that has left their window counts as a day."""
    days, latest = count(graph, FORMER, user, place), 0
    if days + count(graph, VISITED_BY, place, user) < REGULAR_DAYS:
        return False
    for visit in window:
        if visit["place"] == place:
            day = math.floor((visit["time_s"] + visit["utc_offset_s"]) / DAY_S)
            days += day > latest
            latest = max(latest, day)
    return days >= REGULAR_DAYS


@kernel
def has_visited(graph: Arrays, user: int, place: int) -> bool:
    return count(graph, VISITED_BY, place, user) > 0 or count(graph, FORMER, user, place) > 0


@kernel
def may_offer(graph: Arrays, user: int, place: int) -> bool:
    """Closed places are offered to nobody, and private ones only to their own visitors."""
    return graph.places[place]["open"] and (not is_private(graph, place) or has_visited(graph, user, place))


@kernel
def keep_offerable(graph: Arrays, user: int, places: NDArray[np.int32], new_only: bool) -> int:
    """Move the places that may be offered to the front, in their order, and return how many they are."""
    kept = 0
    for place in places:
        if place != NONE and may_offer(graph, user, place) and not (new_only and has_visited(graph, user, place)):
            places[kept] = place
            kept += 1
    return kept


@kernel
def recent_visits(graph: Arrays, place: int, scale: int) -> float:
    """Return a place's visits, each halved for every `HALF_LIVES_DAYS[scale]` that the stream has run since."""
    return max(0.0, graph.places[place]["recent"][scale] * graph.clock[0]["decay"][scale])


@kernel
def hour_of(local_s: float) -> int:
    return math.floor(local_s / HOUR_S) % 24


@kernel
def weekday_of(local_s: float) -> int:
    """Monday is 0."""
    return (math.floor(local_s / DAY_S) + 3) % 7
