"""Why a place is recommended, in facts read from the graph, and in words for the person who gets the list."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.appeal import hour_share
from nextstop.candidates.newly_listed import is_newly_listed
from nextstop.candidates.query import Query, distance_km
from nextstop.checkins.places.categories import SENSITIVE
from nextstop.graph import schema
from nextstop.graph.geometry import arc_of, squared_km
from nextstop.graph.graph import Graph
from nextstop.graph.schema import DAY_S, NONE, Arrays
from nextstop.numerics.kernels import direct, kernel

MIN_OTHERS = 3  # a reason about other people needs this many of them, or it could point at one
_CLOSE_KM, _WALK_KM, _WALKING_KM_PER_MINUTE = 0.3, 1.2, 0.065  # as the crow flies
_NEAR_HOUR_S, _STILL_THERE_S = 1.5 * schema.HOUR_S, 3 * schema.HOUR_S
_DEPTH = 32  # of the places that people came from
_COUNTS = "visits", "near_hour", "own_moves", "movers", "kindred", "visitors", "from_own", "own", "beside"
_FACTS = np.dtype([*((name, "i8") for name in _COUNTS), ("is_busy", "?"), ("is_new", "?"), ("km", "f8")])


class Explained(NamedTuple):
    """For each of some places."""

    distances_km: list[float | None]  # None when the user's position is unknown
    visited: list[bool]
    reasons: list[list[str]]  # up to three, the most personal first


def explained(graph: Graph, query: Query, places: NDArray[np.int32], says_where: bool = False) -> Explained:
    """Return how far each place is, whether the user has been there, and why it is recommended."""
    came_from = _count(graph.arrays, query, places, counted := np.empty(len(places), _FACTS))
    last = None if came_from == NONE else _name(graph, came_from) or "your last stop"
    facts: list[Any] = counted.tolist()
    is_there = says_where or 0 <= query.gap_s < _STILL_THERE_S
    distances_km = [fact[-1] if query.located else None for fact in facts]
    reasons = [_reasons(graph, fact, last, query.located, is_there) for fact in facts]
    return Explained(distances_km, [fact[0] > 0 for fact in facts], reasons)


def _reasons(graph: Graph, facts: tuple[Any, ...], last: str | None, is_located: bool, is_there: bool) -> list[str]:
    visits, near_hour, own_moves, movers, kindred, visitors, from_own, own, beside, is_busy, is_new, km = facts
    found = []
    if visits:
        found.append(f"you have visited {_times(visits)}{', mostly at this hour' * (2 * near_hour > visits > 1)}")
    elif is_new:
        found.append("newly listed")
    if last and own_moves > 1:
        found.append(f"you have come here after {last} {_times(own_moves)}")
    elif last and (others := movers - (own_moves > 0)) >= MIN_OTHERS:
        found.append(f"{others} other people came here after {last}")
    elif not visits and from_own >= MIN_OTHERS:
        found.append(f"people who go to {_name(graph, own) or 'your places'} come here too")
    if not visits and kindred > 2:
        found.append("you often go to places of this kind")
    if is_there and is_located and km <= _WALK_KM:
        minutes = round(km / _WALKING_KM_PER_MINUTE)
        found.append(f"{minutes} minutes' walk away" if minutes > 1 else "right by you")
    elif not visits and beside != NONE:
        name = _name(graph, beside)
        found.append(f"close to {name}, where you have been" if name else "close to a place that you know")
    if len(found) < 3 and (others := visitors - (visits > 0)) >= MIN_OTHERS:
        found.append(f"{others:,} {'other ' * (visits > 0)}people have been here{', many at this hour' * is_busy}")
    return found[:3] or ["one of the places around you" if is_located and km < 5 else "somewhere new for you"]


def _name(graph: Graph, place: int) -> str | None:
    """Of a public place that is not of a sensitive kind, as others may see the screen."""
    name = graph.descriptions[place].name
    return name if name and _may_name(graph.arrays.places, place) else None


@direct
@kernel
def _may_name(records: NDArray[np.void], place: int) -> bool:
    return records[place]["shared"] and records[place]["kind"] not in SENSITIVE


@direct
@kernel
def _count(graph: Arrays, query: Query, places: NDArray, facts: NDArray[np.void]) -> int:
    """Write each place's facts. Return the user's last place, or NONE if they cannot still be coming from it."""
    window = schema.window_of(graph, query.user)
    last = window[-1]["place"] if len(window) else NONE
    for i, place in enumerate(places):
        fact, record = facts[i], graph.places[place]
        fact["near_hour"] = fact["own_moves"] = fact["movers"] = fact["kindred"] = fact["from_own"] = fact["own"] = 0
        fact["visits"], fact["visitors"] = schema.count(graph, schema.FORMER, query.user, place), record["visitors"]
        fact["is_busy"] = record["people"] >= 10 and hour_share(record["by_hour"], record["visits"], query) > 2
        fact["is_new"], fact["beside"] = is_newly_listed(graph, place), NONE
        fact["km"] = round(1000 * arc_of(distance_km(graph, query, place))) / 1000
        for at in range(len(window)):
            if window[at]["place"] == place:
                days = (window[at]["time_s"] + window[at]["utc_offset_s"] - query.local_s + _NEAR_HOUR_S) / DAY_S
                fact["visits"] += 1
                fact["near_hour"] += (days - math.floor(days)) * DAY_S <= 2 * _NEAR_HOUR_S + 1e-3
                fact["own_moves"] += at > 0 and window[at - 1]["place"] == last != place
        if last != NONE and last != place:
            fact["movers"] = schema.count(graph, schema.ALSO_VISIT_PEOPLE, last, place)
        if not fact["visits"]:
            _count_for_new(graph, query, window, place, fact)
    is_lately = 0 <= query.gap_s < DAY_S and last != NONE
    return last if is_lately and distance_km(graph, query, last) < 2 else NONE


@kernel
def _count_for_new(graph: Arrays, query: Query, window: NDArray[np.void], place: int, fact: np.void) -> None:
    record, nearest = graph.places[place], _CLOSE_KM * _CLOSE_KM
    for visit in window:
        fact["kindred"] += graph.places[visit["place"]]["category"] == record["category"] != NONE
        squared = squared_km(schema.point_of(graph, place), schema.point_of(graph, visit["place"]))
        if squared < nearest:
            nearest, fact["beside"] = squared, visit["place"]
    fact["kindred"] *= record["kind"] not in SENSITIVE
    for entry in schema.ranked(graph, schema.REACHED_FROM, place)[:_DEPTH]:
        if schema.has_visited(graph, query.user, entry["member"]):
            fact["from_own"], fact["own"] = entry["count"], entry["member"]
            return


def _times(count: int) -> str:
    return f"{count} times" if count > 2 else "twice" if count > 1 else "once"
