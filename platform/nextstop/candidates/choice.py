"""Choosing a query's candidates.

The first ones are the same for every request of a user at one time, and the next the same for every request from one
position. Scores are shares of those, so no filter changes a score. The places that a filter asks for come after them.
"""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates import newly_listed, paper, sources, vicinity
from nextstop.candidates.config import CandidatesConfig
from nextstop.candidates.filters import NO_FILTERS, Filters
from nextstop.candidates.query import Query
from nextstop.candidates.top_k import TopK
from nextstop.candidates.vicinity import NO_VICINITY, Vicinity
from nextstop.graph.schema import NONE, Arrays
from nextstop.numerics.kernels import direct, inlined, kernel

if TYPE_CHECKING:
    from nextstop.discovery.signals import Pool
    from nextstop.features.user import Habits

AROUND = 96  # how many candidates a position adds


class Layout(NamedTuple):
    """How many columns each part of a row of candidates has."""

    usual: int
    around: int = 0
    further: int = 0


class Search(NamedTuple):
    """What a request wants beyond the usual candidates."""

    filters: Filters = NO_FILTERS
    vicinity: Vicinity = NO_VICINITY
    further: int = 0
    is_among: bool = False  # whether the further candidates are given
    among: NDArray[np.int32] = np.empty(0, np.int32)

    def layout(self, usual: "CandidatesConfig | Quotas") -> Layout:
        return Layout(usual.total, AROUND * (self.vicinity.low_km > 0), self.further)

    def centred(self, query: Query) -> Query:
        return centred(query, self) if self.vicinity else query


USUAL = Search()


class Quotas(NamedTuple):
    """`CandidatesConfig`, for kernels."""

    by_source: tuple[int, ...]
    total: int
    by_popularity: bool
    is_everything: bool

    @classmethod
    def of(cls, config: CandidatesConfig) -> Self:
        return cls(sources.quotas_of(config), config.total, config.choice == "popularity", config.choice == "all")


@direct
@kernel
def centred(query: Query, search: Search) -> Query:
    """Return the query as if from where the user says that they are."""
    if not search.vicinity.low_km:
        return query
    return Query(query.user, query.time_s, query.local_s, True, search.vicinity.point, query.gap_s, query.by_taste)


@kernel
def choose_candidates(
    graph: Arrays,
    habits: "Habits",
    pool: "Pool",
    query: Query,
    search: Search,
    quotas: Quotas,
    room: TopK,
    found: NDArray[np.int32],
) -> None:
    """Fill each part of `found` with distinct places, and what is left of it with NONE. `room` has no filters."""
    found[:] = NONE
    if quotas.is_everything:
        paper.every_place(graph, query, room.filters, found)
        return
    end, filters, has_position = quotas.total, search.filters, search.vicinity.low_km > 0
    _draw(graph, habits, pool, query, quotas, quotas.by_source, _part(room, found, 0, end, room.filters))
    query = centred(query, search)
    if has_position:
        vicinity.closest(graph, habits, query, search.vicinity, _part(room, found, end, AROUND, room.filters))
        end += AROUND
    for place in search.among:
        if not room.is_taken[place]:
            found[end], end = place, end + 1
    if search.further and not search.is_among:
        if filters.suggest:
            newly_listed.draw(graph, query, _part(room, found, end, newly_listed.DRAWN, filters))
            end += newly_listed.DRAWN
        if has_position:
            half = search.further // 2
            vicinity.closest(graph, habits, query, search.vicinity, _part(room, found, end, half, filters))
            end += half
        by_source = sources.DISCOVERY_ALONE if query.by_taste and filters.new_only else quotas.by_source
        _draw(graph, habits, pool, query, quotas, by_source, _part(room, found, end, len(found) - end, filters))
    for place in found:
        if place != NONE:
            room.is_taken[place] = False


@inlined
def _part(room: TopK, found: NDArray[np.int32], start: int, width: int, filters: Filters) -> TopK:
    span = room.span[0]
    span["start"], span["filled"], span["stop"] = start, start, start + width
    return TopK(found[: start + width], room.scores, room.span, room.cubes, room.is_taken, filters)


@kernel
def _draw(
    graph: Arrays, habits: "Habits", pool: "Pool", query: Query, quotas: Quotas, by_source: tuple[int, ...], top_k: TopK
) -> None:
    if quotas.by_popularity and query.user != NONE:  # no meta-path starts from a newcomer
        paper.by_popularity(graph, habits.places, query, by_source, top_k)
    else:
        sources.choose(graph, habits, query, pool, by_source, top_k)
