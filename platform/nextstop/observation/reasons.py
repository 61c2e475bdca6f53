"""Why a place is recommended, in facts read from the graph."""

import math
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from nextstop.graph import layout
from nextstop.graph.graph import Graph
from nextstop.graph.layout import NONE, Arrays
from nextstop.kernel import kernel
from nextstop.observation.facts import Facts
from nextstop.observation.query import Query

MIN_OTHERS = 3  # a reason about other people needs this many of them, or it could point at one
_CLOSE_KM = 0.3
_DEPTH = 32  # of the places that people came from


def reasons(
    graph: Graph, query: Query, facts: Facts, chosen: NDArray[np.int64], distances_km: list[float | None]
) -> list[list[str]]:
    """Up to three reasons for each of `facts.candidates[chosen]`, the most personal first."""
    places, near_hour = facts.candidates[chosen], _visits_near_hour(graph, query)
    _came_from_own(graph.arrays, query.user, places, from_own := np.zeros(len(places), np.int64))
    counts = (
        facts.visits[chosen],
        [near_hour[place] for place in places.tolist()],
        facts.habits["after_last"][chosen],
        facts.paths["people_from_last"][chosen],
        facts.paths["category_own"][chosen],
        graph.arrays.places["visitors"][places],
        from_own,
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


@kernel
def _came_from_own(graph: Arrays, user: int, places: NDArray[np.int32], people: NDArray[np.int64]) -> None:
    """For each place, the most people who came to it from any one of the user's."""
    for i, place in enumerate(places):
        for entry in layout.ranked(graph, layout.REACHED_FROM, place)[:_DEPTH]:
            if layout.has_visited(graph, user, entry["member"]):
                people[i] = entry["count"]
                break


def _visits_near_hour(graph: Graph, query: Query) -> Counter[int]:
    """By place, the user's visits within an hour and a half of this time of day."""
    window = graph.window(query.user)
    apart_s = (window["time_s"] + window["utc_offset_s"] - (query.local_s - 1.5 * layout.HOUR_S)) % layout.DAY_S
    return Counter(window["place"][apart_s <= 3 * layout.HOUR_S].tolist())


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
