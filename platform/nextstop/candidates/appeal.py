"""How good a guess a place is for someone of whom nothing is known."""

import math

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.query import Query, distance_km
from nextstop.graph import schema
from nextstop.graph.schema import Arrays
from nextstop.numerics.kernels import kernel


@kernel
def appeal(graph: Arrays, query: Query, place: int) -> float:
    """Return a score that is high for many people, lately, at this hour, close by.

    Visits enter only as shares, so one user's thousand check-ins count as one person's.
    """
    record = graph.places[place]
    lately = (schema.recent_visits(graph, place, 1) + 0.1) / (record["visits"] + 1)
    at_this_hour = hour_share(record["by_hour"], record["visits"], query)
    remoteness = 1 + 4 * distance_km(graph, query, place)
    return (record["people"] + 0.5) * math.sqrt(lately) * at_this_hour / (remoteness * remoteness)


@kernel
def hour_share(by_hour: NDArray[np.int32], visits: int, query: Query) -> float:
    """Return the share of visits around the query's hour, times 24, and drawn towards 1 while there are few."""
    return (24 * visits_around(by_hour, query) + 4) / (visits + 4)


@kernel
def visits_around(by_hour: NDArray[np.int32], query: Query) -> float:
    """Return the visits in the query's hour, smoothed with the hours before and after."""
    hour = schema.hour_of(query.local_s)
    return (by_hour[(hour + 23) % 24] + 2 * by_hour[hour] + by_hour[(hour + 1) % 24]) / 4
