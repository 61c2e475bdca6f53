"""IRenMF: weighted matrix factorisation in which neighbouring places, and the places of a region, are alike."""

import functools
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch import Tensor
from torch.nn import functional

from nextstop.baselines.unvisited.discoverer import Discoverer, Fit, ScorePlaces, by_factors
from nextstop.baselines.unvisited.gradients import descend, table, visited
from nextstop.baselines.unvisited.rank_geofm import influence
from nextstop.discovery.pairs import Factors, Pairs
from nextstop.numerics.determinism import seeded

DIMENSIONS, NEIGHBOURS, REGIONS = 32, 10, 50
OWN_SHARE = 0.6  # of a place's vector; the rest is its neighbours'
CONFIDENCE = 10
GROUP_LASSO = 0.01  # what a step takes off the root mean square of a factor within a region, in learning rates
STEPS, LEARNING_RATE = 80, 0.03


def fit_irenmf(pairs: Pairs, seed: int, l2: float) -> ScorePlaces:
    """A visited place weighs `1 + CONFIDENCE · ln(1 + visits)`, and an unvisited one 1."""
    (owners, at, visits), (user_count, place_count) = visited(pairs), pairs.visits.shape
    weights, near = 1 + CONFIDENCE * visits.log1p(), influence(pairs.points, NEIGHBOURS)
    neighbours, shares = (torch.from_numpy(each).view(place_count, -1) for each in (near.indices, near.data))
    with warnings.catch_warnings(action="ignore"):  # of a region that is left empty
        regions = torch.from_numpy(kmeans2(pairs.points, min(REGIONS, place_count), minit="points", rng=seed)[1]).long()
    with seeded(seed):
        users, places = table(user_count, DIMENSIONS), table(place_count, DIMENSIONS)

    def blended() -> Tensor:
        return OWN_SHARE * places + (1 - OWN_SHARE) * (
            functional.embedding(neighbours, places) * shares[..., None]
        ).sum(1)

    def losses() -> Iterator[Tensor]:
        for _ in range(STEPS):
            vectors = blended()
            scores = (users.index_select(0, owners) * vectors.index_select(0, at)).sum(1)
            as_if_unvisited = ((users.T @ users) * (vectors.T @ vectors)).sum()  # the sum of all squared scores
            visited_instead = (weights * (1 - scores) ** 2 - scores**2).sum()
            yield as_if_unvisited + visited_instead + l2 * (users.square().sum() + places.square().sum())
            with torch.no_grad():  # the proximal step of the group lasso
                squares = torch.zeros(REGIONS, DIMENSIONS).index_add(0, regions, places**2)
                sizes = (squares[regions] / regions.bincount()[regions, None]).sqrt().clamp(min=1e-9)
                places.mul_((1 - LEARNING_RATE * GROUP_LASSO / sizes).clamp(min=0))

    descend([users, places], losses(), LEARNING_RATE)
    return by_factors(Factors(users.detach().numpy(), np.asarray(blended().detach())))


class IRenMF(Discoverer):
    """After Liu, Wei, Sun and Miao (CIKM 2014)."""

    def fits(self) -> Sequence[Fit]:
        return [functools.partial(fit_irenmf, seed=self.seed, l2=l2) for l2 in (30, 15, 60)]
