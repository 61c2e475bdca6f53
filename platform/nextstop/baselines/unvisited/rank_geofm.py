"""Rank-GeoFM: a ranking factorisation in which a place's neighbours add to its score."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nextstop.baselines.unvisited.discoverer import Discoverer, Fit, ScorePlaces, by_factors
from nextstop.discovery.geo_alm.geography import nearest
from nextstop.discovery.pairs import Factors, Pairs
from nextstop.numerics.kernels import kernel

DIMENSIONS = 100
EPOCHS, LEARNING_RATE = 30, 0.02
MARGIN = 0.3
ALPHA = 0.6  # the greatest length of the taste for neighbours, as a share of the others'
NEIGHBOURS = 50
NEAR_KM = 0.5  # neighbours closer than this weigh the same
MOST_DRAWS = 100  # in search of a place that is wrongly ranked above a visited one
OWN, GEOGRAPHIC = 0, 1


class Parameters(NamedTuple):
    users: NDArray[np.float32]  # (users, 2, dimensions): the taste for a place, and for its neighbours
    places: NDArray[np.float32]  # (places, 2, dimensions): its own vector, and the weighted mean of its neighbours'
    radii: NDArray[np.float64]  # the greatest lengths of those two vectors
    harmonic: NDArray[np.float64]  # by rank: 1 + 1/2 + ... + 1/rank
    starts: NDArray[np.int64]  # these three are the visits, as compressed rows
    visited: NDArray[np.int64]
    counts: NDArray[np.float32]


def influence(points: NDArray[np.float64], neighbours: int) -> sparse.csr_array:
    """Return weights, (places, places), that fall with distance and add up to 1 over each place's nearest."""
    near = nearest(points, neighbours)
    weights = 1 / np.maximum(np.linalg.norm(points[near] - points[:, None], axis=2), NEAR_KM)
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(len(points) + 1) * near.shape[1]
    return sparse.csr_array((weights.ravel(), near.ravel(), starts), (len(points), len(points)), np.float32)


def fit_rank_geofm(pairs: Pairs, seed: int, radius: float) -> ScorePlaces:
    """Fit vectors of a length up to `radius`, which is all the regularisation there is."""
    random, visits, weights = np.random.default_rng(seed), pairs.visits, influence(pairs.points, NEIGHBOURS)
    users, places = (0.01 * random.standard_normal((rows, 2, DIMENSIONS), np.float32) for rows in visits.shape)
    harmonic = np.concatenate([[0], np.cumsum(1 / np.arange(1, len(places) + 1))])
    rows = visits.indptr.astype(np.int64), visits.indices.astype(np.int64), visits.data
    tables = Parameters(users, places, np.array([radius, ALPHA * radius]), harmonic, *rows)
    owners = np.arange(len(users)).repeat(np.diff(visits.indptr))
    for epoch in range(EPOCHS):
        places[:, GEOGRAPHIC] = weights @ places[:, OWN]
        draws = random.integers(len(places), size=visits.nnz + MOST_DRAWS)
        train(tables, owners, random.permutation(visits.nnz), draws, LEARNING_RATE * (1 - epoch / EPOCHS))
    places[:, GEOGRAPHIC] = weights @ places[:, OWN]
    return by_factors(Factors(users.reshape(len(users), -1), places.reshape(len(places), -1)))


@kernel
def train(
    tables: Parameters, owners: NDArray[np.int64], order: NDArray[np.int64], draws: NDArray[np.int64], rate: float
) -> None:
    """For each pair, draw places until a less visited one comes within the margin; the sooner, the longer the step."""
    for pair in order:
        user, place = owners[pair], tables.visited[pair]
        score = _score(tables, user, place)
        for tries in range(1, min(MOST_DRAWS, len(tables.places)) + 1):
            rival = draws[(pair * MOST_DRAWS + tries) % len(draws)]
            excess = _score(tables, user, rival) + MARGIN - score
            if excess > 0 and _visits(tables, user, rival) < tables.counts[pair]:
                slope = 1 / (2 + 2 * math.cosh(excess))  # of the sigmoid
                _step(tables, user, place, rival, rate * slope * tables.harmonic[len(tables.places) // tries])
                break


@kernel
def _score(tables: Parameters, user: int, place: int) -> float:
    total = np.float32(0)
    for part in OWN, GEOGRAPHIC:
        for i in range(tables.users.shape[2]):
            total += tables.users[user, part, i] * tables.places[place, part, i]
    return float(total)


@kernel
def _visits(tables: Parameters, user: int, place: int) -> float:
    for pair in range(tables.starts[user], tables.starts[user + 1]):
        if tables.visited[pair] == place:
            return tables.counts[pair]
    return 0.0


@kernel
def _step(tables: Parameters, user: int, place: int, rival: int, size: float) -> None:
    users, places = tables.users, tables.places
    for i in range(users.shape[2]):
        taste = users[user, OWN, i]
        for part in OWN, GEOGRAPHIC:
            users[user, part, i] += size * (places[place, part, i] - places[rival, part, i])
        places[place, OWN, i] += size * taste
        places[rival, OWN, i] -= size * taste
    for part in OWN, GEOGRAPHIC:
        _shorten(users, user, part, tables.radii[part])
    for row in place, rival:
        _shorten(places, row, OWN, tables.radii[OWN])


@kernel
def _shorten(table: NDArray[np.float32], row: int, part: int, radius: float) -> None:
    squared = np.float32(0)
    for i in range(table.shape[2]):
        squared += table[row, part, i] * table[row, part, i]
    if squared > radius * radius:
        scale = np.float32(radius / math.sqrt(squared))
        for i in range(table.shape[2]):
            table[row, part, i] *= scale


class RankGeoFM(Discoverer):
    """After Li et al. (SIGIR 2015)."""

    def fits(self) -> Sequence[Fit]:
        return [functools.partial(fit_rank_geofm, seed=self.seed, radius=radius) for radius in (0.9, 0.8, 1.0)]
