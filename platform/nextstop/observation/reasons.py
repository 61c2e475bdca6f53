"""Why a place is recommended, in facts read from the graph."""

import math

import numpy as np
from numpy.typing import NDArray

from nextstop.graph import layout
from nextstop.graph.graph import Graph
from nextstop.graph.layout import NONE, Arrays
from nextstop.kernel import direct, kernel
from nextstop.observation.facts import Facts
from nextstop.observation.query import Query

MIN_OTHERS = 3  # a reason about other people needs this many of them, or it could point at one
_CLOSE_KM, _NEAR_HOUR_S = 0.3, 1.5 * layout.HOUR_S
_DEPTH = 32  # of the places that people came from


def reasons(
    graph: Graph, query: Query, facts: Facts, chosen: NDArray[np.int64], distances_km: list[float | None]
) -> list[list[str]]:
    """Up to three reasons for each of `facts.candidates[chosen]`, the most personal first."""
    places, counted = facts.candidates[chosen], np.zeros((2, len(chosen)), np.int64)
    _count(graph.arrays, graph.window(query.user), query.user, query.local_s, places, *counted)
    counts = (
        facts.visits[chosen],
        counted[0],
        facts.habits["after_last"][chosen],
        facts.paths["people_from_last"][chosen],
        facts.paths["category_own"][chosen],
        graph.arrays.places["visitors"][places],
        counted[1],
    )
    rows = np.array(counts, np.int64).T.tolist()
    own_km = facts.paths["nearest_own_km"][chosen].tolist() if query.user != NONE else [math.inf] * len(rows)
    return [_reasons(km, own, *row) for km, own, row in zip(distances_km, own_km, rows, strict=True)]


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
def _count(
    graph: Arrays, window: NDArray, user: int, local_s: float, places: NDArray, near_hour: NDArray, from_own: NDArray
) -> None:
    """For each place: the user's visits around this time of day, and the most people who came from one of theirs."""
    for i, place in enumerate(places):
        for visit in window:
            if visit["place"] == place:
                apart_s = (visit["time_s"] + visit["utc_offset_s"] - local_s + _NEAR_HOUR_S) % layout.DAY_S
                near_hour[i] += apart_s <= 2 * _NEAR_HOUR_S
        for entry in layout.ranked(graph, layout.REACHED_FROM, place)[:_DEPTH]:
            if layout.has_visited(graph, user, entry["member"]):
                from_own[i] = entry["count"]
                break


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
