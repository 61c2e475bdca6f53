"""Why a place is recommended, in facts read from the graph."""

import numpy as np

from nextstop.graph import layout
from nextstop.graph.graph import Graph
from nextstop.observation.observer import Facts
from nextstop.observation.query import Query

MIN_OTHERS = 3  # a reason about other people needs this many of them, or it could point at one


def reasons(graph: Graph, query: Query, facts: Facts, candidate: int, distance_km: float | None) -> list[str]:
    """Up to three reasons for `facts.candidates[candidate]`, the most personal first."""
    habit, path, place = facts.habits[candidate], facts.paths[candidate], int(facts.candidates[candidate])
    found = []
    visits, own_moves = int(habit["visits"]) + int(path["former_visits"]), int(habit["after_last"])
    if visits:
        usual_hour = habit["visits"] > 1 and 2 * _visits_near_hour(graph, query, place) > visits
        found.append(f"visited {_times(visits)}" + (", mostly at this hour" if usual_hour else ""))
    if own_moves > 1:
        found.append(f"followed your last place {_times(own_moves)}")
    if (others := int(path["people_from_last"]) - (own_moves > 0)) >= MIN_OTHERS:
        found.append(f"{others} other people went here next")
    if not visits and path["category_own"] > 1:
        found.append(f"you visited other places of this kind {_times(int(path['category_own']))}")
    if (others := int(graph.arrays.places["visitors"][place]) - (visits > 0)) >= MIN_OTHERS:
        found.append(f"visited by {others} {'other ' if visits else ''}people")
    if distance_km is not None and not visits:
        found.append(f"{distance_km:.1f} km away")
    return found[:3] or ["listed as a public place"]


def _visits_near_hour(graph: Graph, query: Query, place: int) -> int:
    """The user's visits within an hour and a half of this time of day."""
    window = graph.window(query.user)
    apart_s = (window["time_s"] + window["utc_offset_s"] - query.local_s + 1.5 * layout.HOUR_S) % layout.DAY_S
    return int(np.count_nonzero((window["place"] == place) & (apart_s <= 3 * layout.HOUR_S)))


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
