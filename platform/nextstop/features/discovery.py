"""Discovery's part in an observation: a user's profile from the graph, and features from the atlas."""

import math

import numpy as np
from numpy.typing import NDArray

from nextstop.discovery import blend
from nextstop.discovery.atlas import Atlas
from nextstop.discovery.signals import SIGNAL, Profile, profile_of, signals_of
from nextstop.discovery.visit_history import MOST_OWN
from nextstop.features.user import Habits
from nextstop.graph import schema
from nextstop.graph.graph import Graph
from nextstop.graph.schema import Arrays
from nextstop.numerics.kernels import direct, kernel

DISCOVERY = "discovery", "same_outing", "same_visitors", "taste"
_LEAST_CHANCE = 1e-4  # differences below it fade
_SHOWN = tuple(SIGNAL.names.index(name) for name in DISCOVERY[1:])


def profile_for(graph: Graph, atlas: Atlas, user: int, habits: Habits) -> Profile:
    """Return a user's profile, from the places of the window, latest first, and then the most visited former ones."""
    places, visits = np.empty(MOST_OWN, np.int32), np.empty(MOST_OWN, np.float32)
    count = _own_places(graph.arrays, user, habits, places, visits) if atlas.position else 0
    return profile_of(atlas, graph.arrays.places, places[:count], visits[:count])


def describe_discovery(
    graph: Graph,
    atlas: Atlas,
    profile: Profile,
    candidates: NDArray[np.int32],
    is_new: NDArray[np.bool_],
    usual: int,
    found: NDArray[np.float32],
    first: int,
) -> None:
    """Write DISCOVERY into the columns from `first` on, for the new places, if there is anything to go by.

    `discovery` is the log of a place's share of the new ones among the first `usual` candidates. So it means the same
    under any atlas, and whatever a filter adds.
    """
    if len(profile.places) and len(rows := is_new.nonzero()[0]) and rows[0] < usual:
        logs = SIGNAL.take_logs(SIGNAL.values_of(signals_of(atlas, graph.arrays.places, profile, candidates[rows])))
        _blend(atlas, logs, rows, usual, np.empty(atlas.hidden.shape[1], np.float32), found, first)


def taste_shares(discovery: NDArray[np.float32]) -> NDArray:
    """Return the shares whose logs are the feature `discovery`."""
    return np.expm1(discovery) * _LEAST_CHANCE


@direct
@kernel
def _blend(atlas: Atlas, logs: NDArray, rows: NDArray, usual: int, hidden: NDArray, found: NDArray, first: int) -> None:
    """`logs` are of the candidates in those `rows`."""
    best, total = -math.inf, 0.0
    for i, row in enumerate(rows):
        found[row, first] = blend.score(atlas, logs[i], hidden)
        best = max(best, found[row, first]) if row < usual else best
        for column, signal in enumerate(_SHOWN):
            found[row, first + 1 + column] = logs[i, signal]
    for row in rows:
        found[row, first] = math.exp(min(max(found[row, first] - best, -60.0), 10.0))
        total += found[row, first] * (row < usual)
    for row in rows:
        found[row, first] = math.log1p(found[row, first] / (_LEAST_CHANCE * total))


@direct
@kernel
def _own_places(graph: Arrays, user: int, habits: Habits, places: NDArray[np.int32], visits: NDArray) -> int:
    count = min(len(habits.places), len(places))
    for row in range(count):
        places[row] = habits.places[row]
        visits[row] = habits.features[row]["visits"] + schema.count(graph, schema.FORMER, user, places[row])
    for entry in schema.ranked(graph, schema.FORMER, user)[: 2 * len(places)]:
        if count < len(places) and not schema.count(graph, schema.VISITED_BY, entry["member"], user):
            places[count], visits[count] = entry["member"], entry["count"]
            count += 1
    return count
