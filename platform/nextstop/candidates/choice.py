"""Choosing a query's candidates in the way that the settings ask for."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates import paper, sources
from nextstop.candidates.config import CandidatesConfig
from nextstop.candidates.filters import Query
from nextstop.candidates.top_k import SPAN, TopK
from nextstop.graph.geometry import MOST_CUBES
from nextstop.graph.schema import NONE, Arrays

if TYPE_CHECKING:
    from nextstop.features.user import Habits


def choose_candidates(
    graph: Arrays, habits: "Habits", pool: NDArray[np.void], query: Query, config: CandidatesConfig, found: NDArray
) -> None:
    """Fill `found` with places that pass the query's filters, and the rest of it with NONE. `pool` is discovery's."""
    found[:], quotas = NONE, sources.quotas_of(config)
    top_k = TopK(found, np.empty(len(found)), np.zeros(1, SPAN), np.empty(MOST_CUBES, np.int64))
    if config.choice == "all":
        paper.every_place(graph, query, found)
    elif config.choice == "popularity" and query.user != NONE:  # no meta-path starts from a newcomer
        paper.by_popularity(graph, habits.places, query, quotas, top_k)
    else:
        sources.choose(graph, habits, query, pool, sources.DISCOVERY_ALONE if query.by_taste else quotas, top_k)
