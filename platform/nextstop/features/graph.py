"""Features of a candidate that come from the rest of the graph: the place itself, and the paths that lead to it."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.appeal import appeal, hour_share
from nextstop.candidates.query import Query, distance_km
from nextstop.candidates.sources import RECENT_PLACES
from nextstop.features.user import Habits
from nextstop.graph import schema
from nextstop.graph.geometry import Point, falloff, squared_km
from nextstop.graph.schema import NONE, Arrays
from nextstop.numerics.feature_set import FeatureSet, padded
from nextstop.numerics.kernels import kernel, routine, single

_FAR_KM = 100.0  # any place beyond this is equally far
_NOWHERE = single(1e12)  # a squared distance at which a place adds nothing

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
    # Everyone's moves between public places, and the user's own to and from private ones.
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


# Rows of the tables of a user's places.
_X, _Y, _Z, _LATELY, _TODAY, _NEAR_HOUR, _VISITS, _VISITS_TODAY, _AFTER_CATEGORY = range(9)
_PLACE, _CATEGORY, _ZONE = range(3)


class PathRoom(NamedTuple):
    """The first two hold a user's places in columns, which the processor can take several at a time."""

    numbers: NDArray[np.float32]
    rows: NDArray[np.int32]
    column_of: NDArray[np.int32]  # by place: which candidate it is, or NONE
    counts: NDArray[np.int32]  # by candidate. These two have a last one to spare, which NONE stands for

    @classmethod
    def of(cls, visits: int, places: int, candidates: int) -> Self:
        numbers, rows = np.zeros((_AFTER_CATEGORY + 1, visits + 16), "f4"), np.zeros((_ZONE + 1, visits + 16), "i4")
        return cls(numbers, rows, np.full(places + 1, NONE, np.int32), np.zeros(candidates + 1, np.int32))


@routine
def describe_paths(
    graph: Arrays, habits: Habits, query: Query, candidates: NDArray[np.int32], room: PathRoom, paths: NDArray[np.void]
) -> None:
    """Write each candidate's PATH into empty records."""
    width = padded(len(habits.places))
    if width:
        _tabulate(graph, habits, room.numbers, room.rows)
        _describe_moves(graph, habits, candidates, room, paths)
    for i, place in enumerate(candidates):
        if place != NONE:
            _describe_place(graph, query, place, paths[i])
        if place != NONE and width:
            _describe_category_moves(graph, habits.places[0], place, paths[i])
            _describe_distances(graph, room.numbers, room.rows, width, place, paths[i])
            _describe_groups(graph, room.numbers, room.rows, width, place, paths[i])
            if habits.row_of[place] != NONE:
                _add_private_moves(graph, habits, habits.row_of[place], paths[i])


@kernel
def _describe_place(graph: Arrays, query: Query, place: int, path: np.void) -> None:
    record = graph.places[place]
    weekend_share = (record["weekend_visits"] + 1) / (record["visits"] + 3.5)
    weekend = schema.weekday_of(query.local_s) >= 5
    path["former_visits"] = schema.count(graph, schema.FORMER, query.user, place)
    path["appeal"] = appeal(graph, query, place)
    path["popularity"], path["people"] = record["visits"], record["people"]
    path["popularity_1d"] = schema.recent_visits(graph, place, 0)
    path["popularity_7d"] = schema.recent_visits(graph, place, 1)
    path["popularity_30d"] = schema.recent_visits(graph, place, 2)
    path["hour_share"] = hour_share(record["by_hour"], record["visits"], query)
    path["kind_of_day_share"] = weekend_share * 7 / 2 if weekend else (1 - weekend_share) * 7 / 5
    path["private"] = record["privacy"] == schema.PRIVATE
    path["distance_km"] = min(distance_km(graph, query, place), _FAR_KM)
    if record["category"] != NONE:
        category = graph.categories[record["category"]]
        path["category_hour_share"] = hour_share(category["by_hour"], category["visits"], query)


@kernel
def _describe_moves(
    graph: Arrays, habits: Habits, candidates: NDArray[np.int32], room: PathRoom, paths: NDArray
) -> None:
    last, counts = habits.places[0], room.counts
    for i, place in enumerate(candidates):
        room.column_of[place] = i
    for row, start in enumerate(habits.places[:RECENT_PLACES]):
        _count_each(graph, schema.ALSO_VISIT_PEOPLE, start, candidates, room)
        for i in range(len(candidates)):
            if row:
                paths[i]["people_from_recent"] += counts[i] / row
            elif counts[i]:
                paths[i]["people_from_last"] = counts[i]
                paths[i]["moves_from_last"] = schema.count(graph, schema.ALSO_VISIT, last, candidates[i])
                paths[i]["outings_from_last"] = schema.count(graph, schema.ALSO_VISIT_OUTING, last, candidates[i])
    _count_each(graph, schema.REACHED_FROM, last, candidates, room)
    for i, place in enumerate(candidates):
        if counts[i]:
            paths[i]["outings_to_last"] = schema.count(graph, schema.ALSO_VISIT_OUTING, place, last)
        room.column_of[place] = NONE


@kernel
def _count_each(graph: Arrays, relation: int, owner: int, candidates: NDArray[np.int32], room: PathRoom) -> None:
    """Write the candidates' counts in one list. Going through a short list is faster than searching it for each."""
    listed = schema.ranked(graph, relation, owner)
    if len(listed) > 4 * len(candidates):
        for i, place in enumerate(candidates):
            room.counts[i] = schema.count(graph, relation, owner, place)
    else:
        room.counts[: len(candidates)] = 0
        for entry in listed:
            room.counts[room.column_of[entry["member"]]] = entry["count"]


@kernel
def _describe_category_moves(graph: Arrays, last: int, place: int, path: np.void) -> None:
    category, last_category = graph.places[place]["category"], graph.places[last]["category"]
    if last_category != NONE:
        moves = schema.count(graph, schema.NEXT_CATEGORY, last_category, category)
        path["category_after_last"] = moves / (graph.categories[last_category]["visits"] + 10)
        path["category_is_last"] = category == last_category


@kernel
def _add_private_moves(graph: Arrays, habits: Habits, row: int, path: np.void) -> None:
    """The graph counts no move with a private end, so the user's own come from their window."""
    moves, is_shared = habits.moves[row], graph.places[habits.places[row]]["shared"]
    if not (is_shared and graph.places[habits.places[0]]["shared"]):
        path["moves_from_last"], path["people_from_last"] = habits.features[row]["after_last"], moves["from_recent"] & 1
        path["outings_from_last"], path["outings_to_last"] = moves["outings_from_last"], moves["outings_to_last"]
    for start in range(1, min(RECENT_PLACES, len(habits.places))):
        if not (is_shared and graph.places[habits.places[start]]["shared"]):
            path["people_from_recent"] += (moves["from_recent"] >> start & 1) / start


@kernel
def _tabulate(graph: Arrays, habits: Habits, numbers: NDArray[np.float32], rows: NDArray[np.int32]) -> None:
    for i, place in enumerate(habits.places):
        habit, record = habits.features[i], graph.places[place]
        numbers[_X, i], numbers[_Y, i], numbers[_Z, i] = _seen_from(graph, habits.places[0], place)
        numbers[_LATELY, i], numbers[_TODAY, i] = habit["visits_30d"], habit["visits_1d"]
        numbers[_NEAR_HOUR, i], numbers[_VISITS, i] = habit["near_hour"], habit["visits"]
        numbers[_VISITS_TODAY, i], numbers[_AFTER_CATEGORY, i] = habit["visits_today"], habit["after_last_category"]
        rows[_PLACE, i], rows[_CATEGORY, i], rows[_ZONE, i] = place, record["category"], record["zone"]
    for i in range(len(habits.places), padded(len(habits.places))):
        numbers[:, i], numbers[_X, i], rows[:, i] = 0, _NOWHERE, NONE


@kernel
def _seen_from(graph: Arrays, origin: int, place: int) -> Point:
    """Measured from the user's last place, single precision is enough."""
    a, b = schema.point_of(graph, origin), schema.point_of(graph, place)
    return single(b[0] - a[0]), single(b[1] - a[1]), single(b[2] - a[2])


@kernel
def _describe_distances(graph: Arrays, numbers: NDArray, rows: NDArray, width: int, place: int, path: np.void) -> None:
    """Sum the user's other places by how close they are."""
    # The least is found among the floats' bits, which are in the same order, and which can be taken several at a time.
    at, nearest = _seen_from(graph, rows[_PLACE, 0], place), np.float32(_FAR_KM * _FAR_KM).view(np.int32)
    close = lately = today = near_hour = single(0)
    for i in range(width):
        squared = squared_km(at, (numbers[_X, i], numbers[_Y, i], numbers[_Z, i]))
        squared = _NOWHERE if rows[_PLACE, i] == np.int32(place) else squared
        nearest, within_2km = min(nearest, np.float32(squared).view(np.int32)), falloff(squared, single(2))
        close += numbers[_LATELY, i] * falloff(squared, single(0.3))
        lately += numbers[_LATELY, i] * within_2km
        today += numbers[_TODAY, i] * within_2km
        near_hour += numbers[_NEAR_HOUR, i] * within_2km
    path["own_within_300m"], path["own_within_2km"] = close, lately
    path["nearest_own_km"] = math.sqrt(np.int32(nearest).view(np.float32))
    path["own_within_2km_1d"], path["own_within_2km_near_hour"] = today, near_hour


@kernel
def _describe_groups(graph: Arrays, numbers: NDArray, rows: NDArray, width: int, place: int, path: np.void) -> None:
    """Sum the user's other places of the same category, and zone."""
    category, zone = graph.places[place]["category"], graph.places[place]["zone"]
    visits = near_hour = today = after_last = in_zone = in_zone_near_hour = single(0)
    for i in range(width):
        is_other = rows[_PLACE, i] != np.int32(place)
        alike = single(is_other & (rows[_CATEGORY, i] == category) & (category != NONE))
        beside = single(is_other & (rows[_ZONE, i] == zone))
        visits += alike * numbers[_VISITS, i]
        near_hour += alike * numbers[_NEAR_HOUR, i]
        today += alike * numbers[_VISITS_TODAY, i]
        after_last += alike * numbers[_AFTER_CATEGORY, i]
        in_zone += beside * numbers[_VISITS, i]
        in_zone_near_hour += beside * numbers[_NEAR_HOUR, i]
    path["category_own"], path["category_own_near_hour"], path["category_own_today"] = visits, near_hour, today
    path["category_own_after_last"] = after_last
    path["zone_own"], path["zone_own_near_hour"] = in_zone, in_zone_near_hour
