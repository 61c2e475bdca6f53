"""Choosing a query's candidates.

The first ones are the same for every request of a user at one time, and the next the same for every request from one
position. Scores are shares of those, so no filter changes a score. The places that a filter asks for come after them.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates import newly_listed, paper, sources, vicinity
from nextstop.candidates.config import CandidatesConfig
from nextstop.candidates.filters import NO_FILTERS, Filters
from nextstop.candidates.query import Query
from nextstop.candidates.top_k import SPAN, TopK
from nextstop.candidates.vicinity import Vicinity
from nextstop.graph.geometry import MOST_CUBES
from nextstop.graph.schema import NONE, Arrays

if TYPE_CHECKING:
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
    vicinity: Vicinity | None = None
    among: NDArray[np.int32] | None = None  # if given, these are the further candidates
    further: int = 0

    def layout(self, config: CandidatesConfig) -> Layout:
        return Layout(config.total, AROUND * bool(self.vicinity), self.further)

    def centred(self, query: Query) -> Query:
        """Return the query as if from where the user says that they are."""
        return query._replace(located=True, origin=self.vicinity.point) if self.vicinity else query


USUAL = Search()


def choose_candidates(
    graph: Arrays,
    habits: "Habits",
    pool: NDArray[np.void],
    query: Query,
    search: Search,
    config: CandidatesConfig,
    found: NDArray[np.int32],
) -> None:
    """Fill each part of `found` with distinct places, and what is left of it with NONE. `pool` is discovery's."""
    found[:], quotas = NONE, sources.quotas_of(config)
    if config.choice == "all":
        paper.every_place(graph, query, NO_FILTERS, found)
        return
    scores, cubes, end = np.empty(len(found)), np.empty(MOST_CUBES, np.int64), 0

    def part(width: int, filters: Filters) -> TopK:
        nonlocal end
        start, end = end, end + width
        return TopK(found[:end], scores, np.array([(start, start, end)], SPAN), cubes, filters)

    def draw(query: Query, quotas: tuple[int, ...], top_k: TopK) -> None:
        if config.choice == "popularity" and query.user != NONE:  # no meta-path starts from a newcomer
            paper.by_popularity(graph, habits.places, query, quotas, top_k)
        else:
            sources.choose(graph, habits, query, pool, quotas, top_k)

    draw(query, quotas, part(config.total, NO_FILTERS))
    query, filters = search.centred(query), search.filters
    if search.vicinity:
        vicinity.closest(graph, habits, query, search.vicinity, part(AROUND, NO_FILTERS))
    if search.among is not None:
        missing = np.setdiff1d(search.among, found[:end])
        found[end : end + len(missing)] = missing
    elif search.further:
        if filters.suggest:
            newly_listed.draw(graph, query, part(newly_listed.DRAWN, filters))
        if search.vicinity:
            vicinity.closest(graph, habits, query, search.vicinity, part(search.further // 2, filters))
        by_taste = query.by_taste and filters.new_only
        draw(query, sources.DISCOVERY_ALONE if by_taste else quotas, part(len(found) - end, filters))
