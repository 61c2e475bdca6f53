"""Why a place is recommended, in facts read from the graph."""

import math

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.filters import Query
from nextstop.graph import schema
from nextstop.graph.geometry import squared_km
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE, Arrays
from nextstop.numerics.kernels import direct, kernel

MIN_OTHERS = 3  # a reason about other people needs this many of them, or it could point at one
_CLOSE_KM, _NEAR_HOUR_S = 0.3, 1.5 * schema.HOUR_S
_DEPTH = 32  # of the places that people came from
_COUNTS = "visits", "near_hour", "own_moves", "movers", "kindred", "visitors", "from_own"
_FACTS = np.dtype([("own_km", "f8"), *((name, "i8") for name in _COUNTS)])  # as `_reasons` takes them


def reasons(
    graph: Graph, query: Query, places: NDArray[np.int32], distances_km: list[float | None]
) -> tuple[list[bool], list[list[str]]]:
    """Return whether the user has visited each place, and up to three reasons for each, the most personal first."""
    facts = np.zeros(len(places), _FACTS)
    _count(graph.arrays, graph.window(query.user), query, places, facts)
    return (facts["visits"] > 0).tolist(), [
        _reasons(km, *row) for km, row in zip(distances_km, facts.tolist(), strict=True)
    ]


def _reasons(
    km: float | None,
    own_km: float,
    visits: int,
    near_hour: int,
    own_moves: int,
    movers: int,
    kindred: int,
    visitors: int,
    from_own: int,
) -> list[str]:
    found = []
    if visits:
        found.append(f"visited {_times(visits)}" + (", mostly at this hour" if 2 * near_hour > visits > 1 else ""))
    if own_moves > 1:
        found.append(f"followed your last place {_times(own_moves)}")
    if (others := movers - (own_moves > 0)) >= MIN_OTHERS:
        found.append(f"{others} other people went here next")
    elif not visits and from_own >= MIN_OTHERS:
        found.append(f"{from_own} people came here from one of your places")
    if not visits and kindred > 1:
        found.append(f"you visited other places of this kind {_times(kindred)}")
    if not visits and own_km <= _CLOSE_KM:
        found.append(f"within {_CLOSE_KM * 1000:.0f} m of one of your places")
    if (others := visitors - (visits > 0)) >= MIN_OTHERS:
        found.append(f"visited by {others} {'other ' if visits else ''}people")
    if km is not None and not visits:
        found.append(f"{km:.1f} km away")
    return found[:3] or ["listed as a public place"]


@direct
@kernel
def _count(graph: Arrays, window: NDArray[np.void], query: Query, places: NDArray, facts: NDArray[np.void]) -> None:
    for i, place in enumerate(places):
        fact, record, nearest = facts[i], graph.places[place], math.inf
        fact["visits"], fact["visitors"] = schema.count(graph, schema.FORMER, query.user, place), record["visitors"]
        for at, visit in enumerate(window):
            if visit["place"] == place:
                apart_s = (visit["time_s"] + visit["utc_offset_s"] - query.local_s + _NEAR_HOUR_S) % schema.DAY_S
                fact["visits"] += 1
                fact["near_hour"] += apart_s <= 2 * _NEAR_HOUR_S
                fact["own_moves"] += at > 0 and window[at - 1]["place"] == window[-1]["place"]
            else:
                fact["kindred"] += graph.places[visit["place"]]["category"] == record["category"] != NONE
                nearest = min(
                    nearest, squared_km(schema.point_of(graph, place), schema.point_of(graph, visit["place"]))
                )
        fact["own_km"] = math.sqrt(nearest)
        if len(window):
            fact["movers"] = schema.count(graph, schema.ALSO_VISIT_PEOPLE, window[-1]["place"], place)
        for entry in schema.ranked(graph, schema.REACHED_FROM, place)[:_DEPTH]:
            if schema.has_visited(graph, query.user, entry["member"]):
                fact["from_own"] = entry["count"]
                break


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
