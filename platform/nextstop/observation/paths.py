"""Features of a candidate that come from the rest of the graph: the place itself, and the paths that lead to it."""

import math

import numpy as np
from numpy.typing import NDArray

from nextstop.feature_set import FeatureSet
from nextstop.graph import layout
from nextstop.graph.geometry import falloff, squared_km
from nextstop.graph.layout import NONE, Arrays
from nextstop.kernel import kernel
from nextstop.observation.habits import Habits
from nextstop.observation.query import Query, distance_km

RECENT_PLACES = 5  # how many of the user's latest places `also visit` paths start from
_FAR_KM = 100.0  # any place beyond this is equally far

PATH = FeatureSet(
    former_visits=1,  # the user's, outside the window
    # The place.
    appeal=0.001,
    popularity=1,
    popularity_1d=0.1,
    popularity_7d=0.1,
    popularity_30d=0.3,
    people=1,
    hour_share=0.1,  # its visits around this hour, against an even spread
    kind_of_day_share=0.3,
    private=1,
    # Everyone's moves.
    moves_from_last=1,
    people_from_last=1,
    outings_from_last=1,
    outings_to_last=1,
    people_from_recent=0.3,
    # Distances.
    distance_km=0.03,
    nearest_own_km=0.03,  # to another of the user's places
    own_within_300m=0.03,  # visits to other places, falling off with distance
    own_within_2km=0.1,
    own_within_2km_1d=0.03,
    own_within_2km_near_hour=0.1,
    # Its category and zone.
    category_own=1,
    category_own_near_hour=0.1,
    category_own_today=1,
    category_own_after_last=1,
    category_hour_share=0.1,
    category_after_last=0.003,  # the share of everyone's moves from the last category
    category_is_last=1,
    zone_own=1,
    zone_own_near_hour=0.1,
)


@kernel
def describe(
    graph: Arrays, habits: Habits, query: Query, candidates: NDArray[np.int32], paths: NDArray[np.void], own: NDArray
) -> None:
    """Fill `paths` for each candidate, and `own` with its row in `habits`, if it has one."""
    for i in range(len(candidates)):
        if candidates[i] != NONE:
            _describe_place(graph, query, candidates[i], paths[i])
            if len(habits.places):
                _describe_moves(graph, habits, candidates[i], paths[i])
                own[i] = _describe_surroundings(graph, habits, candidates[i], paths[i])


@kernel
def appeal(graph: Arrays, query: Query, place: int) -> float:
    """How good a guess a place is for a stranger: many people, lately, at this hour, close by.

    Visits enter only as shares, so one user's thousand check-ins count as one person's.
    """
    record = graph.places[place]
    lately = (layout.recent_visits(graph, place, 1) + 0.1) / (record["visits"] + 1)
    at_this_hour = _hour_share(record["by_hour"], record["visits"], query)
    remoteness = 1 + 4 * distance_km(graph, query, place)
    return (record["people"] + 0.5) * math.sqrt(lately) * at_this_hour / (remoteness * remoteness)


@kernel
def _describe_place(graph: Arrays, query: Query, place: int, path: np.void) -> None:
    record = graph.places[place]
    weekend_share = (record["weekend_visits"] + 1) / (record["visits"] + 3.5)
    weekend = layout.weekday_of(query.local_s) >= 5
    path["former_visits"] = layout.count(graph, layout.FORMER, query.user, place)
    path["appeal"] = appeal(graph, query, place)
    path["popularity"], path["people"] = record["visits"], record["people"]
    path["popularity_1d"] = layout.recent_visits(graph, place, 0)
    path["popularity_7d"] = layout.recent_visits(graph, place, 1)
    path["popularity_30d"] = layout.recent_visits(graph, place, 2)
    path["hour_share"] = _hour_share(record["by_hour"], record["visits"], query)
    path["kind_of_day_share"] = weekend_share * 7 / 2 if weekend else (1 - weekend_share) * 7 / 5
    path["private"] = record["privacy"] == layout.PRIVATE
    path["distance_km"] = min(distance_km(graph, query, place), _FAR_KM)
    if record["category"] != NONE:
        category = graph.categories[record["category"]]
        path["category_hour_share"] = _hour_share(category["by_hour"], category["visits"], query)


@kernel
def _describe_moves(graph: Arrays, habits: Habits, place: int, path: np.void) -> None:
    last = habits.places[0]
    path["people_from_last"] = layout.count(graph, layout.ALSO_VISIT_PEOPLE, last, place)
    if path["people_from_last"]:
        path["moves_from_last"] = layout.count(graph, layout.ALSO_VISIT, last, place)
        path["outings_from_last"] = layout.count(graph, layout.ALSO_VISIT_OUTING, last, place)
    path["outings_to_last"] = layout.count(graph, layout.ALSO_VISIT_OUTING, place, last)
    for row in range(1, min(RECENT_PLACES, len(habits.places))):
        path["people_from_recent"] += layout.count(graph, layout.ALSO_VISIT_PEOPLE, habits.places[row], place) / row
    category, last_category = graph.places[place]["category"], graph.places[last]["category"]
    if last_category != NONE:
        moves = layout.count(graph, layout.NEXT_CATEGORY, last_category, category)
        path["category_after_last"] = moves / (graph.categories[last_category]["visits"] + 10)
        path["category_is_last"] = category == last_category


@kernel
def _describe_surroundings(graph: Arrays, habits: Habits, place: int, path: np.void) -> int:
    """Sum the user's other places by distance, category and zone. Return the row of the place itself among them."""
    record, at = graph.places[place], layout.point_of(graph, place)
    own, nearest = len(habits.places), _FAR_KM * _FAR_KM
    for row in range(len(habits.places)):
        other, habit = habits.places[row], habits.features[row]
        if other == place:
            own = row
            continue
        squared = squared_km(at, layout.point_of(graph, other))
        nearest, within_2km = min(nearest, squared), falloff(squared, 2.0)
        path["own_within_300m"] += habit["visits_30d"] * falloff(squared, 0.3)
        path["own_within_2km"] += habit["visits_30d"] * within_2km
        path["own_within_2km_1d"] += habit["visits_1d"] * within_2km
        path["own_within_2km_near_hour"] += habit["near_hour"] * within_2km
        if graph.places[other]["category"] == record["category"] and record["category"] != NONE:
            path["category_own"] += habit["visits"]
            path["category_own_near_hour"] += habit["near_hour"]
            path["category_own_today"] += habit["visits_today"]
            path["category_own_after_last"] += habit["after_last_category"]
        if graph.places[other]["zone"] == record["zone"]:
            path["zone_own"] += habit["visits"]
            path["zone_own_near_hour"] += habit["near_hour"]
    path["nearest_own_km"] = math.sqrt(nearest)
    return own


@kernel
def _hour_share(by_hour: NDArray[np.int32], visits: int, query: Query) -> float:
    """The share of visits around the query's hour, times 24, and drawn towards 1 while there are few."""
    hour = layout.hour_of(query.local_s)
    around = (by_hour[(hour + 23) % 24] + 2 * by_hour[hour] + by_hour[(hour + 1) % 24]) / 4
    return (24 * around + 4) / (visits + 4)
