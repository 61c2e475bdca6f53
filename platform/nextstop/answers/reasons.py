"""Why a place is recommended, in facts read from the graph, and in words for the person who gets the list."""

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.appeal import hour_share
from nextstop.candidates.newly_listed import is_newly_listed
from nextstop.candidates.query import Query
from nextstop.checkins.places.categories import SENSITIVE
from nextstop.graph import schema
from nextstop.graph.geometry import chord_km
from nextstop.graph.graph import Graph
from nextstop.graph.schema import DAY_S, NONE, Arrays
from nextstop.numerics.kernels import direct, kernel

MIN_OTHERS = 3  # a reason about other people needs this many of them, or it could point at one
_CLOSE_KM, _WALK_KM, _WALKING_KM_PER_MINUTE = 0.3, 1.2, 0.065  # as the crow flies
_NEAR_HOUR_S, _STILL_THERE_S = 1.5 * schema.HOUR_S, 3 * schema.HOUR_S
_DEPTH = 32  # of the places that people came from
_COUNTS = "visits", "near_hour", "own_moves", "movers", "kindred", "visitors", "from_own", "own", "beside"
_FACTS = np.dtype([*((name, "i8") for name in _COUNTS), ("is_busy", "?"), ("is_new", "?")])


def reasons(
    graph: Graph, query: Query, places: NDArray[np.int32], distances_km: list[float | None], says_where: bool = False
) -> tuple[list[bool], list[list[str]]]:
    """Return whether the user has visited each place, and up to three reasons for each, the most personal first."""
    facts, window = np.zeros(len(places), _FACTS), graph.window(query.user)
    _count(graph.arrays, window, query, places, facts)
    last = None  # the last place counts only while the user may still be coming from it
    if 0 <= query.gap_s < DAY_S and chord_km(query.origin, schema.point_of(graph.arrays, window["place"][-1])) < 2:
        last = _name(graph, int(window["place"][-1])) or "your last stop"
    is_there = says_where or 0 <= query.gap_s < _STILL_THERE_S
    return (facts["visits"] > 0).tolist(), [
        _reasons(graph, dict(zip(_FACTS.names or (), row, strict=True)), last, km, is_there)
        for km, row in zip(distances_km, facts.tolist(), strict=True)
    ]


def _reasons(graph: Graph, fact: dict[str, int], last: str | None, km: float | None, is_there: bool) -> list[str]:
    found, visits = [], fact["visits"]
    if visits:
        at_this_hour = 2 * fact["near_hour"] > visits > 1
        found.append(f"you have visited {_times(visits)}" + ", mostly at this hour" * at_this_hour)
    elif fact["is_new"]:
        found.append("newly listed")
    if last and fact["own_moves"] > 1:
        found.append(f"you have come here after {last} {_times(fact['own_moves'])}")
    elif last and (others := fact["movers"] - (fact["own_moves"] > 0)) >= MIN_OTHERS:
        found.append(f"{others} other people came here after {last}")
    elif not visits and fact["from_own"] >= MIN_OTHERS:
        found.append(f"people who go to {_name(graph, fact['own']) or 'your places'} come here too")
    if not visits and fact["kindred"] > 2:
        found.append("you often go to places of this kind")
    if is_there and km is not None and km <= _WALK_KM:
        minutes = round(km / _WALKING_KM_PER_MINUTE)
        found.append(f"{minutes} minutes' walk away" if minutes > 1 else "right by you")
    elif not visits and fact["beside"] != NONE:
        name = _name(graph, fact["beside"])
        found.append(f"close to {name}, where you have been" if name else "close to a place that you know")
    if (others := fact["visitors"] - (visits > 0)) >= MIN_OTHERS:
        crowd = f"{others:,} {'other ' * (visits > 0)}people have been here"
        found.append(crowd + ", many at this hour" * fact["is_busy"])
    return found[:3] or ["one of the places around you" if km is not None and km < 5 else "somewhere new for you"]


def _name(graph: Graph, place: int) -> str | None:
    """Of a public place that is not of a sensitive kind, as others may see the screen."""
    record = graph.arrays.places[place]
    return graph.descriptions[place].name if record["shared"] and record["kind"] not in SENSITIVE else None


@direct
@kernel
def _count(graph: Arrays, window: NDArray[np.void], query: Query, places: NDArray, facts: NDArray[np.void]) -> None:
    for i, place in enumerate(places):
        fact, record, nearest = facts[i], graph.places[place], _CLOSE_KM
        fact["visits"], fact["visitors"] = schema.count(graph, schema.FORMER, query.user, place), record["visitors"]
        fact["is_busy"] = record["people"] >= 10 and hour_share(record["by_hour"], record["visits"], query) > 2
        fact["is_new"], fact["beside"] = is_newly_listed(graph, place), NONE
        for at, visit in enumerate(window):
            if visit["place"] == place:
                apart_s = (visit["time_s"] + visit["utc_offset_s"] - query.local_s + _NEAR_HOUR_S) % DAY_S
                fact["visits"] += 1
                fact["near_hour"] += apart_s <= 2 * _NEAR_HOUR_S
                fact["own_moves"] += at > 0 and window[at - 1]["place"] == window[-1]["place"] != place
            else:
                fact["kindred"] += graph.places[visit["place"]]["category"] == record["category"] != NONE
                km = chord_km(schema.point_of(graph, place), schema.point_of(graph, visit["place"]))
                if km < nearest:
                    nearest, fact["beside"] = km, visit["place"]
        fact["kindred"] *= record["kind"] not in SENSITIVE
        if len(window) and window[-1]["place"] != place:
            fact["movers"] = schema.count(graph, schema.ALSO_VISIT_PEOPLE, window[-1]["place"], place)
        for entry in schema.ranked(graph, schema.REACHED_FROM, place)[:_DEPTH]:
            if schema.has_visited(graph, query.user, entry["member"]):
                fact["from_own"], fact["own"] = entry["count"], entry["member"]
                break


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")
