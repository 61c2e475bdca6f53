"""What a user's own places say about others: the pool that they lead to, and the signals of each place."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.discovery.atlas import LINK, WIDTHS_KM, Atlas
from nextstop.discovery.visit_history import MOST_OWN
from nextstop.graph.geometry import Point, falloff, squared_km
from nextstop.graph.schema import NONE
from nextstop.numerics.feature_set import FeatureSet, padded
from nextstop.numerics.kernels import inlined, kernel, routine, single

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
_WEIGHT, _SHARE, _ROWS = 3, 4, 4 + len(WIDTHS_KM)  # rows of a profile's table, after the three of a position


class Pool(NamedTuple):
    """The places that a user's own lead to."""

    places: NDArray[np.int32]
    sums: NDArray[np.void]  # LINK by place: the weighted sums of the links to it, with `place` 1; or else zeros


class Profile(NamedTuple):
    """One user, folded into an atlas."""

    places: NDArray[np.int32]
    weights: NDArray[np.float32]  # they sum to 1
    vectors: NDArray[np.float32]  # (2, dimensions): the mean of the places', and the user's
    pool: Pool
    table: NDArray[np.float32]  # room for the user's places in columns, which the processor takes several at a time


def room_for_profile(atlas: Atlas, places: int) -> Profile:
    """Return room for any user's profile, in a graph with that many places."""
    pool = Pool(np.empty(MOST_OWN * atlas.related.shape[1] + 1, np.int32), np.zeros(places, LINK))
    vectors, table = np.empty((2, atlas.factors.shape[1]), np.float32), np.zeros((_ROWS, MOST_OWN), np.float32)
    return Profile(np.empty(MOST_OWN, np.int32), np.empty(MOST_OWN, np.float32), vectors, pool, table)


@inlined
def profile_of(atlas: Atlas, records: NDArray[np.void], room: Profile, count: int) -> Profile:
    """Return the profile of a user whose first `count` places and visits are in `room`. `release` it afterwards."""
    pool = Pool(room.pool.places[: _fold_in(atlas, records, room, count)], room.pool.sums)
    return Profile(room.places[:count], room.weights[:count], room.vectors, pool, room.table)


@kernel
def release(profile: Profile) -> None:
    for place in profile.pool.places:
        summed = profile.pool.sums[place]
        summed["place"] = summed["pull"] = summed["moves"] = summed["visitors"] = 0


@routine
def _fold_in(atlas: Atlas, records: NDArray[np.void], profile: Profile, count: int) -> int:
    """Fill in the profile, and return the size of its pool."""
    size, total, mean, vector = 0, 0.0, profile.vectors[0], profile.vectors[1]
    mean[:], vector[:] = 0, 0
    for own in range(count):
        profile.weights[own] = math.log1p(profile.weights[own])
        total += profile.weights[own]
    for own, place in enumerate(profile.places[:count]):
        profile.weights[own] /= total
        weight, is_shared = profile.weights[own], records[place]["shared"]
        if place >= len(atlas.related) or (not is_shared and _follows_people(atlas.related[place])):
            continue
        for axis in range(len(mean) * is_shared):
            mean[axis] += weight * atlas.factors[place, axis]
        for link in atlas.related[place]:
            if link["place"] != NONE:
                summed = profile.pool.sums[link["place"]]
                profile.pool.places[size] = link["place"]  # a branch here would be mispredicted half of the time
                size += 1 - summed["place"]
                summed["place"] = 1
                summed["pull"] += weight * link["pull"]
                summed["moves"] += weight * link["moves"]
                summed["visitors"] += weight * link["visitors"]
    for row in range(len(atlas.fold)):
        for axis in range(len(mean)):
            vector[axis] += atlas.fold[row, axis] * (mean[row] if row < len(mean) else single(1))
    _tabulate(atlas, records, profile, count)
    return size


@kernel
def _follows_people(links: NDArray[np.void]) -> bool:
    """Whether a place's links were made while it was public. Once it is private, they say where its visitors go."""
    total = 0.0
    for link in links:
        total += link["moves"] + link["visitors"]
    return total > 0


@kernel
def _tabulate(atlas: Atlas, records: NDArray[np.void], profile: Profile, count: int) -> None:
    profile.table[_WEIGHT:, count : padded(count)] = 0
    for column, place in enumerate(profile.places[:count]):
        profile.table[0, column], profile.table[1, column], profile.table[2, column] = _at(records, profile, place)
        profile.table[_WEIGHT, column] = weight = profile.weights[column]
        for scale in range(len(WIDTHS_KM)):
            is_mapped = place < len(atlas.density) and atlas.density[place, scale] > 0
            profile.table[_SHARE + scale, column] = weight / atlas.density[place, scale] if is_mapped else 0


@kernel
def _at(records: NDArray[np.void], profile: Profile, place: int) -> Point:
    """Measured from the user's first place, single precision is enough."""
    centre, point = records[profile.places[0]]["point"], records[place]["point"]
    return single(point[0] - centre[0]), single(point[1] - centre[1]), single(point[2] - centre[2])


@kernel
def describe(atlas: Atlas, records: NDArray[np.void], profile: Profile, place: int, signal: np.void) -> None:
    """Write a place's SIGNAL, for a profile that has some places. `records` are the graph's of all places."""
    at, table, visitors = _at(records, profile, place), profile.table, records[place]["visitors"]
    share_100m = share_300m = share_1km = share_3km = near_100m = near_300m = near_1km = near_3km = single(0)
    for column in range(padded(len(profile.places))):
        squared, weight = squared_km(at, (table[0, column], table[1, column], table[2, column])), table[_WEIGHT, column]
        within = falloff(squared, single(WIDTHS_KM[0]))
        share_100m, near_100m = share_100m + within * table[_SHARE, column], near_100m + within * weight
        within = falloff(squared, single(WIDTHS_KM[1]))
        share_300m, near_300m = share_300m + within * table[_SHARE + 1, column], near_300m + within * weight
        within = falloff(squared, single(WIDTHS_KM[2]))
        share_1km, near_1km = share_1km + within * table[_SHARE + 2, column], near_1km + within * weight
        within = falloff(squared, single(WIDTHS_KM[3]))
        share_3km, near_3km = share_3km + within * table[_SHARE + 3, column], near_3km + within * weight
    signal["share_100m"], signal["near_100m"] = share_100m * (visitors + 0.5), near_100m
    signal["share_300m"], signal["near_300m"] = share_300m * (visitors + 0.5), near_300m
    signal["share_1km"], signal["near_1km"] = share_1km * (visitors + 0.5), near_1km
    signal["share_3km"], signal["near_3km"] = share_3km * (visitors + 0.5), near_3km
    signal["visitors"], signal["own_places"], link = visitors, len(profile.places), profile.pool.sums[place]
    signal["same_outing"], signal["same_visitors"] = link["moves"], link["visitors"]
    signal["crowd_100m"] = signal["crowd_1km"] = signal["taste"] = 0
    if place < len(atlas.factors):
        signal["crowd_100m"], signal["crowd_1km"] = atlas.density[place, 0], atlas.density[place, 2]
        score = single(0)
        for axis in range(atlas.factors.shape[1]):
            score += profile.vectors[1, axis] * atlas.factors[place, axis]
        signal["taste"] = math.exp(min(score, single(20)))
