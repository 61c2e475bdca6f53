"""Candidates as the papers choose them: the most popular of each meta-path (DRPR section 3.3.2), or every place.

Unlike the default sources, these read whole lists, so their cost follows the size of the graph.
"""

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.filters import Filters, passes
from nextstop.candidates.query import Query
from nextstop.candidates.sources import Source
from nextstop.candidates.top_k import TopK, offer, open_span
from nextstop.graph import schema
from nextstop.graph.schema import NONE, Arrays
from nextstop.numerics.kernels import kernel, routine


@routine
def by_popularity(graph: Arrays, own: NDArray[np.int32], query: Query, quotas: tuple[int, ...], top_k: TopK) -> None:
    """Fill from the four paths, and then with the most popular of all. `own` has the user's distinct places."""
    if open_span(top_k, quotas[Source.OWN.value]):
        for place in own:
            offer(graph, query, top_k, place, graph.places[place]["visits"])
    if open_span(top_k, quotas[Source.ALSO_VISIT.value]):
        for place in own:
            _offer_all(graph, query, top_k, schema.ALSO_VISIT, place)
    if open_span(top_k, quotas[Source.SAME_CATEGORY.value]):
        for place in own:
            _offer_all(graph, query, top_k, schema.IN_CATEGORY, graph.places[place]["category"])
    if open_span(top_k, quotas[Source.SAME_ZONE.value]):
        for place in own:
            _offer_all(graph, query, top_k, schema.IN_ZONE, graph.places[place]["zone"])
    if open_span(top_k, len(top_k.places)):
        _offer_all(graph, query, top_k, schema.ANYWHERE, 0)
        _offer_all(graph, query, top_k, schema.FORMER, query.user)
        for place in own:
            offer(graph, query, top_k, place, graph.places[place]["visits"])


@kernel
def every_place(graph: Arrays, query: Query, filters: Filters, candidates: NDArray[np.int32]) -> None:
    """Candidate `i` is place `i`, if that passes the filters."""
    for place in range(len(candidates)):
        candidates[place] = place if place < len(graph.places) and passes(graph, query, filters, place) else NONE


@routine
def _offer_all(graph: Arrays, query: Query, top_k: TopK, relation: int, owner: int) -> None:
    for entry in schema.ranked(graph, relation, owner):
        offer(graph, query, top_k, entry["member"], graph.places[entry["member"]]["visits"])
