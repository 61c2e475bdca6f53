"""What makes a list worth showing, beyond the likeliest check-ins."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.appeal import visits_around
from nextstop.candidates.config import SuggestConfig
from nextstop.candidates.filters import Filters
from nextstop.candidates.newly_listed import DRAWN, is_newly_listed, lot
from nextstop.candidates.query import Query
from nextstop.candidates.vicinity import Vicinity
from nextstop.checkins.places.categories import kind_number
from nextstop.checkins.places.privacy import REGULAR_DAYS
from nextstop.graph import schema
from nextstop.graph.graph import Graph
from nextstop.graph.schema import DAY_S, NONE, Arrays
from nextstop.learning import GraphReplica
from nextstop.numerics.kernels import direct, kernel

_ACTIVE_DAYS = 30  # the user's latest days with a check-in. A place on a fifth of them is an everyday one
_FORMER_VISITS = 20  # and so is one with this many visits before their window
_REACH_KM, _IN_TOWN_S = 50.0, DAY_S / 2  # from a position that was given, or from a check-in that recent
_NEIGHBOURS = 8


def narrowed(filters: Filters, replica: GraphReplica, user_id: str, query: Query, vicinity: Vicinity) -> Filters:
    """Return the filters with those of a suggestion added."""
    graph, config, engagement = replica.graph, replica.config.suggest, replica.reranker.engagement
    engagement.expire(replica.reranker.clock())
    unwanted = (
        filters.excluded,
        everyday_places(graph, query.user),
        graph.places.find_all(engagement.dismissed(user_id)),
    )
    reach_km, is_in_town = filters.reach_km, vicinity or 0 <= query.gap_s < _IN_TOWN_S
    if is_in_town and reach_km == math.inf:
        reach_km = max(_REACH_KM, 5 * vicinity.high_km if vicinity else 0)
    return filters._replace(
        suggest=True,
        reach_km=reach_km,
        excluded=np.sort(np.concatenate(unwanted)),
        left_out_kinds=sum(1 << kind_number(kind) for kind in set(config.leave_out)),
        city_hour_share=_city_hour_share(graph.arrays, query),
    )


def everyday_places(graph: Graph, user: int) -> NDArray[np.int32]:
    """Return the places that a user needs no telling of: those of their routine, and where they last checked in."""
    room = np.empty((3, len(graph.window(user)) + graph.config.former_places + 1), np.int32)
    return room[0, : _list_everyday(graph.arrays, user, room[0], room[1], room[2])]


def with_fair_chances(graph: Graph, query: Query, candidates: NDArray[np.int32], order: NDArray[np.int64]) -> list[int]:
    """Return columns in their order, but with a few newly listed places each beside a neighbour that is drawn by lot.

    So such a place is shown about as often as those around it, although nobody has been there.
    """
    places, is_new = candidates[order], np.empty(len(order), bool)
    _mark_newly_listed(graph.arrays, places, is_new)
    ranks, others = np.arange(len(order), dtype=float), np.flatnonzero(~is_new)
    if len(others) and is_new.any():
        points, lots = graph.arrays.places["point"][places], {at: lot(query, places[at]) for at in is_new.nonzero()[0]}
        for at in sorted(lots, key=lots.__getitem__)[:DRAWN]:
            neighbours = others[np.argsort(np.square(points[others] - points[at]).sum(1), kind="stable")[:_NEIGHBOURS]]
            ranks[at] = min(at, neighbours[int(lots[at] * 1e6) % len(neighbours)] - 0.5)
    return order[np.argsort(ranks, kind="stable")].tolist()


def most_per_category(filters: Filters, config: SuggestConfig) -> int:
    """Return how many of ten may share a category."""
    return max(config.per_category, math.ceil(10 / len(filters.categories)) if len(filters.categories) else 0)


def varied(columns: Iterable[int], categories: Sequence[int], values: NDArray, k: int, most: int) -> list[int]:
    """Return the first `k` columns, with at `most` so many of a category in each ten, and each ten by falling value."""
    chosen, waiting, columns = list[int](), list[int](), iter(columns)
    while len(chosen) < k:
        ten, counts, passed_over, room = list[int](), Counter[int](), list[int](), min(10, k - len(chosen))
        earlier = iter(waiting)
        for column in (each for source in (earlier, columns) for each in source):
            counts[category := categories[column]] += 1
            (ten if category == NONE or counts[category] <= most else passed_over).append(column)
            if len(ten) == room:
                break
        chosen += sorted(ten, key=lambda column: -values[column])
        if len(ten) < room:
            break
        waiting = [*passed_over, *earlier]
    return chosen


@direct
@kernel
def _mark_newly_listed(graph: Arrays, places: NDArray[np.int32], is_new: NDArray[np.bool_]) -> None:
    for i, place in enumerate(places):
        is_new[i] = is_newly_listed(graph, place)


@direct
@kernel
def _city_hour_share(graph: Arrays, query: Query) -> float:
    """The share of the busiest places' visits around this hour, times 24, drawn towards 1 and never above it."""
    around, visits = 0.0, 0
    for entry in schema.ranked(graph, schema.ANYWHERE, 0)[:256]:
        record = graph.places[entry["member"]]
        weight = min(record["visits"], 50)  # so that an airport does not speak for the city
        around += weight * visits_around(record["by_hour"], query) / max(record["visits"], 1)
        visits += weight
    return min(1.0, (24 * around + 50) / (visits + 50))


@direct
@kernel
def _list_everyday(graph: Arrays, user: int, places: NDArray, days: NDArray, last_day: NDArray) -> int:
    """Write the everyday places, and return their number. The other two arrays are room to work in."""
    window, size, active_days, earliest = schema.window_of(graph, user), 0, 0, 1 << 30
    for at in range(len(window) - 1, -1, -1):
        day, row = math.floor((window[at]["time_s"] + window[at]["utc_offset_s"]) / DAY_S), 0
        if day < earliest:
            if active_days == _ACTIVE_DAYS:
                break
            active_days, earliest = active_days + 1, day
        while row < size and places[row] != window[at]["place"]:
            row += 1
        if row == size:
            places[row], days[row], last_day[row], size = window[at]["place"], 0, day + 1, size + 1
        days[row], last_day[row] = days[row] + (day < last_day[row]), min(day, last_day[row])
    count = min(size, 1)  # where they last checked in
    for row in range(1, size):
        if days[row] >= max(REGULAR_DAYS, active_days / 5):
            places[count], count = places[row], count + 1
    for entry in schema.ranked(graph, schema.FORMER, user)[: len(places) - count]:
        if entry["count"] < _FORMER_VISITS:
            break
        places[count], count = entry["member"], count + 1
    return count
