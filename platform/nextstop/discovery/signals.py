"""What a user's own places say about others: the pool that they lead to, and the signals of each place."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.discovery.atlas import LINK, WIDTHS_KM, Atlas
from nextstop.graph.geometry import falloff, squared_km
from nextstop.graph.schema import NONE
from nextstop.numerics.feature_set import FeatureSet
from nextstop.numerics.kernels import direct, kernel, single

SIGNAL = FeatureSet(
    share_100m=1e-5,  # the place's share of the visitors around each of the user's places, averaged over those
    share_300m=1e-5,
    share_1km=1e-5,
    share_3km=1e-5,
    near_100m=1e-3,  # the share of the user's places that are about this close
    near_300m=1e-3,
    near_1km=1e-3,
    near_3km=1e-3,
    crowd_100m=1,  # the visitors around the place
    crowd_1km=1,
    same_outing=1e-4,  # as in LINK, averaged over the user's places
    same_visitors=1e-4,
    taste=0.03,  # the exponential of Geo-ALM's score
    visitors=1,
    own_places=1,
)


class Profile(NamedTuple):
    """One user, folded into an atlas."""

    places: NDArray[np.int32]
    weights: NDArray[np.float32]  # they sum to 1
    vector: NDArray[np.float32]
    pool: NDArray[np.void]  # LINK: each place that the user's lead to, with the weighted sum of its links
    slots: NDArray[np.int32]  # a hash table, from a place to one more than its row in `pool`


def profile_of(
    atlas: Atlas, records: NDArray[np.void], places: NDArray[np.int32], visits: NDArray[np.float32]
) -> Profile:
    room = len(places) * atlas.related.shape[1]
    vector, slots = np.zeros(atlas.factors.shape[1], np.float32), np.zeros(1 << room.bit_length(), np.int32)
    profile = Profile(places, np.log1p(visits), vector, np.empty(room, LINK), slots)
    return profile._replace(pool=profile.pool[: _fold_in(atlas, records, profile, np.zeros(len(vector), np.float32))])


def signals_of(
    atlas: Atlas, records: NDArray[np.void], profile: Profile, places: NDArray[np.int32]
) -> NDArray[np.void]:
    """Return the places' signals, (places,) SIGNAL. `records` are the graph's of all places."""
    signals = SIGNAL.zeros(len(places))
    _describe(atlas, records, profile, places, signals, np.empty((4 + len(WIDTHS_KM), len(profile.places)), np.float32))
    return signals


@direct
@kernel
def _fold_in(atlas: Atlas, records: NDArray[np.void], profile: Profile, mean: NDArray[np.float32]) -> int:
    """Fill in the profile, and return the size of its pool."""
    count, total = 0, 0.0
    for weight in profile.weights:
        total += weight
    for own, place in enumerate(profile.places):
        weight = profile.weights[own] = profile.weights[own] / total
        is_shared = records[place]["shared"]
        if place >= len(atlas.related) or (not is_shared and _follows_people(atlas.related[place])):
            continue
        for axis in range(len(mean) * is_shared):
            mean[axis] += weight * atlas.factors[place, axis]
        for link in atlas.related[place]:
            if link["place"] != NONE:
                slot = _slot(profile, link["place"])
                if not profile.slots[slot]:
                    new = profile.pool[count]
                    new["place"], new["pull"], new["moves"], new["visitors"] = link["place"], 0, 0, 0
                    count = profile.slots[slot] = count + 1
                summed = profile.pool[profile.slots[slot] - 1]
                summed["pull"] += weight * link["pull"]
                summed["moves"] += weight * link["moves"]
                summed["visitors"] += weight * link["visitors"]
    for row in range(len(atlas.fold)):
        for axis in range(len(mean)):
            profile.vector[axis] += atlas.fold[row, axis] * (mean[row] if row < len(mean) else 1)
    return count


@kernel
def _follows_people(links: NDArray[np.void]) -> bool:
    """Whether a place's links were made while it was public. Once it is private, they say where its visitors go."""
    total = 0.0
    for link in links:
        total += link["moves"] + link["visitors"]
    return total > 0


@kernel
def _slot(profile: Profile, place: int) -> int:
    mask = len(profile.slots) - 1
    slot = (place * 0x9E3779B1 >> 12) & mask
    while profile.slots[slot] and profile.pool[profile.slots[slot] - 1]["place"] != place:
        slot = (slot + 1) & mask
    return slot


@direct
@kernel
def _describe(
    atlas: Atlas, records: NDArray[np.void], profile: Profile, places: NDArray, signals: NDArray[np.void], own: NDArray
) -> None:
    """`own` is room for the user's places in columns, which the processor can take several at a time."""
    if not len(profile.places):
        return
    centre = records[profile.places[0]]["point"]  # near it, single precision is enough
    for column, place in enumerate(profile.places):
        for axis in range(3):
            own[axis, column] = records[place]["point"][axis] - centre[axis]
        for scale in range(len(WIDTHS_KM)):
            is_mapped = place < len(atlas.density) and atlas.density[place, scale] > 0
            own[4 + scale, column] = profile.weights[column] / atlas.density[place, scale] if is_mapped else 0
    for i, place in enumerate(places):
        if place == NONE:
            continue
        signal, record = signals[i], records[place]
        point, popularity = record["point"], record["visitors"] + 0.5
        at = single(point[0] - centre[0]), single(point[1] - centre[1]), single(point[2] - centre[2])
        for column in range(own.shape[1]):
            own[3, column] = squared_km(at, (own[0, column], own[1, column], own[2, column]))
        signal["share_100m"], signal["near_100m"] = _around(profile, own, 0, popularity)
        signal["share_300m"], signal["near_300m"] = _around(profile, own, 1, popularity)
        signal["share_1km"], signal["near_1km"] = _around(profile, own, 2, popularity)
        signal["share_3km"], signal["near_3km"] = _around(profile, own, 3, popularity)
        signal["visitors"], signal["own_places"] = record["visitors"], len(profile.places)
        row = profile.slots[_slot(profile, place)] - 1
        if row != NONE:
            link = profile.pool[row]
            signal["same_outing"], signal["same_visitors"] = link["moves"], link["visitors"]
        if place < len(atlas.factors):
            signal["crowd_100m"], signal["crowd_1km"] = atlas.density[place, 0], atlas.density[place, 2]
            score = single(0)
            for axis in range(len(profile.vector)):
                score += profile.vector[axis] * atlas.factors[place, axis]
            signal["taste"] = math.exp(min(score, 20))


@kernel
def _around(profile: Profile, own: NDArray[np.float32], scale: int, popularity: float) -> tuple[float, float]:
    share, near, width_km = single(0), single(0), single(WIDTHS_KM[scale])
    for column in range(own.shape[1]):
        weight = falloff(own[3, column], width_km)
        share += weight * own[4 + scale, column]
        near += weight * profile.weights[column]
    return share * popularity, near
