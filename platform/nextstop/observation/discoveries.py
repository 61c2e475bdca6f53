"""Discovery's part in an observation: a user's profile from the graph, and features from the atlas."""

import math

import numpy as np
from numpy.typing import NDArray

from nextstop.discovery import blend
from nextstop.discovery.atlas import Atlas
from nextstop.discovery.history import MOST_OWN
from nextstop.discovery.signals import SIGNAL, Profile, profile_of, signals_of
from nextstop.graph import layout
from nextstop.graph.graph import Graph
from nextstop.graph.layout import NONE, Arrays
from nextstop.kernel import direct, kernel
from nextstop.observation.habits import Habits

DISCOVERY = "discovery", "same_outing", "same_visitors", "taste"
_LEAST_CHANCE = 1e-4  # differences below it fade
_SHOWN = tuple(SIGNAL.names.index(name) for name in DISCOVERY[1:])


def profile(graph: Graph, atlas: Atlas, user: int, habits: Habits) -> Profile:
    """From the places of the window, latest first, and then the most visited of the former ones."""
    places, visits = np.empty(MOST_OWN, np.int32), np.empty(MOST_OWN, np.float32)
    count = _own_places(graph.arrays, user, habits, places, visits) if atlas.position else 0
    return profile_of(atlas, places[:count], visits[:count])


def describe(
    graph: Graph, atlas: Atlas, profile: Profile, candidates: NDArray[np.int32], is_new: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """(candidates, DISCOVERY), as the policy takes them: zeros for visited places, and with nothing to go by.

    `discovery` is the log of a place's chance among these new ones, so it means the same under any atlas.
    """
    found = np.zeros((len(candidates), len(DISCOVERY)), np.float32)
    if len(profile.places):
        new = np.where(is_new, candidates, np.int32(NONE))
        (logs,) = SIGNAL.logs([signals_of(atlas, graph.arrays.places, profile, new)])
        _blend(atlas, logs, is_new, np.empty(atlas.hidden.shape[1], np.float32), found)
    return found


@direct
@kernel
def _blend(atlas: Atlas, logs: NDArray, is_new: NDArray[np.bool_], hidden: NDArray, found: NDArray) -> None:
    best, total = -math.inf, 0.0
    for i in range(len(found)):
        if is_new[i]:
            found[i, 0] = blend.score(atlas, logs[i], hidden)
            best = max(best, found[i, 0])
            for column, signal in enumerate(_SHOWN):
                found[i, 1 + column] = logs[i, signal]
    for i in range(len(found)):
        found[i, 0] = math.exp(found[i, 0] - best) if is_new[i] else 0
        total += found[i, 0]
    for i in range(len(found)):
        found[i, 0] = math.log1p(found[i, 0] / (_LEAST_CHANCE * total)) if is_new[i] else 0


@direct
@kernel
def _own_places(graph: Arrays, user: int, habits: Habits, places: NDArray[np.int32], visits: NDArray) -> int:
    count = min(len(habits.places), len(places))
    for row in range(count):
        places[row] = habits.places[row]
        visits[row] = habits.features[row]["visits"] + layout.count(graph, layout.FORMER, user, places[row])
    for entry in layout.ranked(graph, layout.FORMER, user)[: 2 * len(places)]:
        if count < len(places) and not layout.count(graph, layout.VISITED_BY, entry["member"], user):
            places[count], visits[count] = entry["member"], entry["count"]
            count += 1
    return count
