"""Discovery's part in an observation: a user's profile from the graph, and features from the atlas."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nextstop.discovery import blend
from nextstop.discovery.atlas import Atlas
from nextstop.discovery.signals import SIGNAL, Profile, describe, profile_of
from nextstop.features.observations import Hint
from nextstop.features.user import Habits
from nextstop.graph import schema
from nextstop.graph.schema import NONE, Arrays
from nextstop.numerics.feature_set import take_logs
from nextstop.numerics.kernels import inlined, kernel, routine

DISCOVERY = "discovery", "same_outing", "same_visitors", "taste"
_LEAST_CHANCE = 1e-4  # differences below it fade
_UNITS, _IS_NEW = SIGNAL.units, Hint.IS_NEW.value


class Blending(NamedTuple):
    """Room to blend candidates' signals."""

    signals: NDArray[np.void]
    values: NDArray[np.float32]  # the same, as numbers
    hidden: NDArray[np.float32]

    @classmethod
    def room_for(cls, atlas: Atlas, candidates: int) -> Self:
        signals = SIGNAL.zeros(candidates)
        return cls(signals, SIGNAL.values_of(signals), np.empty(atlas.hidden.shape[1], np.float32))


@inlined
def profile_for(graph: Arrays, atlas: Atlas, user: int, habits: Habits, room: Profile) -> Profile:
    """Return a user's profile, from the places of the window, latest first, and then the most visited former ones."""
    count = _own_places(graph, user, habits, room.places, room.weights) if atlas.position else 0
    return profile_of(atlas, graph.places, room, count)


@routine
def describe_discovery(
    records: NDArray[np.void],
    atlas: Atlas,
    profile: Profile,
    candidates: NDArray[np.int32],
    usual: int,
    by_taste: bool,
    room: Blending,
    hints: NDArray[np.float32],
    found: NDArray[np.void],
) -> None:
    """Write DISCOVERY for the new places, if there is anything to go by.

    `discovery` is the log of a place's share of the new ones among the first `usual` candidates. So it means the same
    under any atlas, and whatever a filter adds.
    """
    best, total, has_any = -1e30, 0.0, False
    for i in range(min(usual, len(candidates))):
        has_any |= hints[i, _IS_NEW] > 0
    if not (has_any and len(profile.places)):
        return
    for i, place in enumerate(candidates):
        if hints[i, _IS_NEW]:
            describe(atlas, records, profile, place, room.signals[i])
    for i in range(len(candidates)):
        if hints[i, _IS_NEW]:
            take_logs(room.values[i], _UNITS)
    for i in range(len(candidates)):
        if hints[i, _IS_NEW]:
            signal, features = room.signals[i], found[i]
            features["discovery"], features["taste"] = blend.score(atlas, room.values[i], room.hidden), signal["taste"]
            features["same_outing"], features["same_visitors"] = signal["same_outing"], signal["same_visitors"]
            best = max(best, features["discovery"]) if i < usual else best
    for i in range(len(candidates)):
        if hints[i, _IS_NEW]:
            found[i]["discovery"] = math.exp(min(max(found[i]["discovery"] - best, -60.0), 10.0))
            total += found[i]["discovery"] * (i < usual)
    for i in range(len(candidates)):
        if hints[i, _IS_NEW]:
            share = found[i]["discovery"] / total
            found[i]["discovery"], hints[i, Hint.TASTE.value] = math.log(1 + share / _LEAST_CHANCE), share * by_taste


@kernel
def _own_places(graph: Arrays, user: int, habits: Habits, places: NDArray[np.int32], visits: NDArray) -> int:
    count = min(len(habits.places), len(places))
    for row in range(count):
        places[row] = habits.places[row]
        visits[row] = habits.features[row]["visits"] + schema.count(graph, schema.FORMER, user, places[row])
    for entry in schema.ranked(graph, schema.FORMER, user)[: 2 * len(places)]:
        if count < len(places) and habits.row_of[entry["member"]] == NONE:
            places[count], visits[count] = entry["member"], entry["count"]
            count += 1
    return count
