"""Candidates as the papers choose them: the most popular of each meta-path (DRPR section 3.3.2), or every place.

Unlike the default sources, these read whole lists, so their cost follows the size of the graph.
"""

import numpy as np
from numpy.typing import NDArray

from nextstop.graph import layout
from nextstop.graph.layout import NONE, Arrays
from nextstop.kernel import kernel
from nextstop.observation.query import Query, passes
from nextstop.observation.shortlist import Shortlist, offer, open_span
from nextstop.observation.sources import Source


@kernel
def by_popularity(
    graph: Arrays, own: NDArray[np.int32], query: Query, quotas: tuple[int, ...], shortlist: Shortlist
) -> None:
    """`own` has the user's distinct places. What the four paths leave empty goes to the most popular of all."""
    if open_span(shortlist, quotas[Source.OWN.value]):
        for place in own:
            offer(graph, query, shortlist, place, graph.places[place]["visits"])
    if open_span(shortlist, quotas[Source.ALSO_VISIT.value]):
        for place in own:
            _offer_all(graph, query, shortlist, layout.ALSO_VISIT, place)
    if open_span(shortlist, quotas[Source.SAME_CATEGORY.value]):
        for place in own:
            _offer_all(graph, query, shortlist, layout.IN_CATEGORY, graph.places[place]["category"])
    if open_span(shortlist, quotas[Source.SAME_ZONE.value]):
        for place in own:
            _offer_all(graph, query, shortlist, layout.IN_ZONE, graph.places[place]["zone"])
    if open_span(shortlist, len(shortlist.places)):
        _offer_all(graph, query, shortlist, layout.ANYWHERE, 0)
        _offer_all(graph, query, shortlist, layout.FORMER, query.user)
        for place in own:
            offer(graph, query, shortlist, place, graph.places[place]["visits"])


@kernel
def every_place(graph: Arrays, query: Query, candidates: NDArray[np.int32]) -> None:
    """Candidate `i` is place `i`, if that passes the filters."""
    for place in range(len(candidates)):
        candidates[place] = place if place < len(graph.places) and passes(graph, query, place) else NONE


@kernel
def _offer_all(graph: Arrays, query: Query, shortlist: Shortlist, relation: int, owner: int) -> None:
    for entry in layout.ranked(graph, relation, owner):
        offer(graph, query, shortlist, entry["member"], graph.places[entry["member"]]["visits"])
