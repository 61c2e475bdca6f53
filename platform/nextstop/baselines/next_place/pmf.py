"""Probabilistic matrix factorisation of visit counts."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nextstop.baselines.next_place.learned import LearnedBaseline
from nextstop.baselines.next_place.model import NextPlaceModel
from nextstop.baselines.next_place.visits import Visits

PRIOR = 0.01  # the noise's variance over the factors'


class Factorisation(NextPlaceModel):
    """The most probable factors under Gaussian noise and priors, by alternating least squares.

    Unvisited places count as zeros. Each user's counts are scaled to length 1, so that busy users take no more of the
    factors than others.
    """

    def __init__(self, seed: int, dimensions: int, half_life_checkins: float) -> None:
        self.random, self.half_life_checkins = np.random.default_rng(seed), half_life_checkins
        self.users = self.places = np.zeros((0, dimensions), np.float32)

    def epoch(self, visits: Visits) -> None:
        counts = visits.counts(self.half_life_checkins)
        ratings = sparse.diags_array(1 / np.sqrt(counts.power(2).sum(axis=1))) @ counts
        new = self.random.normal(0, 0.01, (visits.shape[1] - len(self.places), self.places.shape[1]))
        self.users = _ridge(ratings, np.concatenate([self.places, new], dtype=np.float32))
        self.places = _ridge(ratings.T, self.users)

    def update(self, visits: Visits, start: int) -> None:
        self.epoch(visits)

    def can_score(self, user: int) -> bool:
        return user < len(self.users)

    def scores(self, visits: Visits, users: Sequence[int], steps: Sequence[int]) -> NDArray[np.float32]:
        return self.users[list(users)] @ self.places.T


def _ridge(ratings: sparse.sparray, fixed: NDArray[np.float32]) -> NDArray[np.float32]:
    """The factors of the rows of `ratings`, given those of its columns."""
    inverse = np.linalg.inv(fixed.T @ fixed + PRIOR * np.eye(fixed.shape[1]))  # (dimensions, dimensions)
    return (ratings @ fixed) @ inverse.astype(np.float32)


class PMF(LearnedBaseline):
    """Mnih and Salakhutdinov's model, with visit counts as ratings."""

    def models(self) -> Iterable[NextPlaceModel]:
        return (Factorisation(self.seed, dimensions, half_life) for dimensions in (512, 128) for half_life in (20, 100))
