"""Candidate sources: DRPR's four meta-paths (section 3.3.2), discovery, nearby places and trending ones.

Each reads only the top of a few sorted lists. Filters apply as it reads, so they choose the candidates.
"""

import math
import operator
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.appeal import appeal
from nextstop.candidates.query import Query
from nextstop.candidates.top_k import TopK, is_full, offer, open_span, to_beat
from nextstop.graph import schema
from nextstop.graph.geometry import cubes_within
from nextstop.graph.schema import NONE, Arrays
from nextstop.numerics.kernels import kernel, routine

if TYPE_CHECKING:
    from nextstop.discovery.signals import Pool
    from nextstop.features.user import Habits

RECENT_PLACES = 5  # how many of the user's latest places `also visit` paths start from
_DEPTH = 32  # how far down a list a source reads
_TRENDING_DAYS = 3
_NEARBY_KM = (1.0, 4.0, 16.0, 64.0)  # the search widens until it has enough


class Source(IntEnum):
    """In the order in which they choose. Each has its quota in `CandidatesConfig`, under its name in lower case."""

    OWN = 0
    ALSO_VISIT = 1
    SAME_CATEGORY = 2
    SAME_ZONE = 3
    DISCOVERY = 4
    NEARBY = 5
    TRENDING = 6


quotas_of = operator.attrgetter(*(source.name.lower() for source in Source))
DISCOVERY_ALONE = tuple(int(source == Source.DISCOVERY) for source in Source)


@routine
def choose(graph: Arrays, habits: "Habits", query: Query, pool: "Pool", quotas: tuple[int, ...], top_k: TopK) -> None:
    """Fill the top-k list. It stays short only if no other place passes the filters."""
    unspent = 0
    for quota in quotas:
        unspent += quota
    for source, quota in enumerate(quotas):
        room = len(top_k.places) - top_k.span[0]["filled"]
        if quota and open_span(top_k, room * quota // unspent):
            _draw(source, graph, habits, query, pool, top_k)
        unspent -= quota
    if open_span(top_k, len(top_k.places)):
        _any_public(graph, query, top_k)
    if open_span(top_k, len(top_k.places)):
        _own(graph, habits, query, top_k, 1 << 31)  # the only way to the user's private places


@kernel
def _draw(source: int, graph: Arrays, habits: "Habits", query: Query, pool: "Pool", top_k: TopK) -> None:
    if source == Source.OWN:
        _own(graph, habits, query, top_k, _DEPTH)
    elif source == Source.ALSO_VISIT:
        _also_visit(graph, habits, query, top_k)
    elif source == Source.SAME_CATEGORY:
        _same_group(graph, habits, query, top_k, schema.IN_CATEGORY)
    elif source == Source.SAME_ZONE:
        _same_group(graph, habits, query, top_k, schema.IN_ZONE)
    elif source == Source.DISCOVERY:
        _discoveries(graph, habits, query, pool, top_k)
    elif source == Source.NEARBY:
        _nearby(graph, query, top_k)
    elif source == Source.TRENDING:
        _trending(graph, query, top_k)


@routine
def _own(graph: Arrays, habits: "Habits", query: Query, top_k: TopK, former_depth: int) -> None:
    for row, place in enumerate(habits.places):
        habit = habits.features[row]
        score = habit["visits_30d"] + habit["visits_1d"] + habit["near_hour"] / 4 + habit["after_last"] / 2
        offer(graph, query, top_k, place, score + habit["visits"] / 10)
    for entry in schema.ranked(graph, schema.FORMER, query.user)[:former_depth]:
        offer(graph, query, top_k, entry["member"], entry["count"] / 50)


@kernel
def _also_visit(graph: Arrays, habits: "Habits", query: Query, top_k: TopK) -> None:
    for row, start in enumerate(habits.places[:RECENT_PLACES]):
        weight = 1 / ((1 + 2 * row) * math.sqrt(graph.places[start]["people"] + 2))
        for entry in schema.ranked(graph, schema.ALSO_VISIT_PEOPLE, start)[: 2 * _DEPTH if row == 0 else _DEPTH]:
            _offer_with_appeal(graph, query, top_k, entry["member"], weight * entry["count"])


@kernel
def _same_group(graph: Arrays, habits: "Habits", query: Query, top_k: TopK, index: int) -> None:
    """Places that share a category, or a zone, with the user's latest ones."""
    for row, start in enumerate(habits.places[: 2 * RECENT_PLACES]):
        group = graph.places[start]["category"] if index == schema.IN_CATEGORY else graph.places[start]["zone"]
        for entry in schema.ranked(graph, index, group)[: _DEPTH // 2]:
            _offer_with_appeal(
                graph, query, top_k, entry["member"], habits.features[row]["visits_30d"] * entry["count"]
            )


@kernel
def _discoveries(graph: Arrays, habits: "Habits", query: Query, pool: "Pool", top_k: TopK) -> None:
    least = -math.inf
    for place in pool.places:
        pull = pool.sums[place]["pull"]
        if pull > least and habits.row_of[place] == NONE and not schema.count(graph, schema.FORMER, query.user, place):
            offer(graph, query, top_k, place, pull)
            least = to_beat(top_k)


@kernel
def _nearby(graph: Arrays, query: Query, top_k: TopK) -> None:
    if not query.located:
        _offer_by_appeal(graph, query, top_k, schema.ranked(graph, schema.ANYWHERE, 0)[: 16 * _DEPTH])
        return
    for radius_km in _NEARBY_KM:
        for cube in top_k.cubes[: cubes_within(query.origin, min(radius_km, top_k.filters.reach_km), top_k.cubes)]:
            _offer_by_appeal(graph, query, top_k, schema.ranked(graph, schema.IN_CUBE, cube)[:_DEPTH])
        if is_full(top_k) or radius_km >= top_k.filters.reach_km:
            return


@kernel
def _trending(graph: Arrays, query: Query, top_k: TopK) -> None:
    today = math.floor(graph.clock[0]["stream_day"])
    for day in range(today, today - _TRENDING_DAYS, -1):
        for entry in schema.ranked(graph, schema.ON_DAY, day)[:_DEPTH]:
            record = graph.places[entry["member"]]
            people_lately = schema.recent_visits(graph, entry["member"], 0) * math.sqrt(
                record["people"] / record["visits"]
            )
            offer(graph, query, top_k, entry["member"], people_lately)


@routine
def _any_public(graph: Arrays, query: Query, top_k: TopK) -> None:
    """Read the narrowest index that the filters allow, as deep as it takes."""
    categories, reach_km = top_k.filters.categories, top_k.filters.reach_km
    listed = 0 if len(categories) else len(schema.ranked(graph, schema.ANYWHERE, 0))
    for category in categories:
        listed += len(schema.ranked(graph, schema.IN_CATEGORY, category))
    if reach_km < math.inf:
        cubes, in_cubes = top_k.cubes[: cubes_within(query.origin, reach_km, top_k.cubes)], 0
        for cube in cubes:
            in_cubes += len(schema.ranked(graph, schema.IN_CUBE, cube))
        if in_cubes < listed:
            for cube in cubes:
                _offer_until_full(graph, query, top_k, schema.ranked(graph, schema.IN_CUBE, cube), _DEPTH)
            return
    for category in categories:
        _offer_until_full(graph, query, top_k, schema.ranked(graph, schema.IN_CATEGORY, category), 8 * _DEPTH)
    if not len(categories):
        _offer_until_full(graph, query, top_k, schema.ranked(graph, schema.ANYWHERE, 0), 8 * _DEPTH)


@routine
def _offer_until_full(graph: Arrays, query: Query, top_k: TopK, listed: NDArray[np.void], step: int) -> None:
    for start in range(0, len(listed), step):
        _offer_by_appeal(graph, query, top_k, listed[start : start + step])
        if is_full(top_k):
            return


@kernel
def _offer_by_appeal(graph: Arrays, query: Query, top_k: TopK, listed: NDArray[np.void]) -> None:
    for entry in listed:
        offer(graph, query, top_k, entry["member"], appeal(graph, query, entry["member"]))


@kernel
def _offer_with_appeal(graph: Arrays, query: Query, top_k: TopK, place: int, score: float) -> None:
    """Appeal's fourth root is enough to order places that a meta-path finds equally good."""
    if not top_k.is_taken[place]:
        offer(graph, query, top_k, place, score * math.sqrt(math.sqrt(appeal(graph, query, place))))
