"""APOIR: a recommender that is rewarded for fooling a discriminator. docs/baselines.md lists the departures."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from nextstop.baselines.next_place.growing_tables import grow
from nextstop.baselines.next_place.learned import LearnedBaseline
from nextstop.baselines.next_place.model import NextPlaceModel
from nextstop.baselines.next_place.visits import Visits
from nextstop.graph.geometry import EARTH_RADIUS_KM
from nextstop.numerics.determinism import seeded

DIMENSIONS = 64
USERS_AT_ONCE = 64
PASSES = 5  # over the users, in an epoch
DRAWS = 32  # recommended places for each user, and as many true ones
GEOGRAPHIC_SHARE = 0.2  # of the reward
NEAR_KM = 1.0


class APOIRPlayer(nn.Module):
    """The recommender or the discriminator: a matrix factorisation with its optimizer."""

    def __init__(self) -> None:
        super().__init__()
        self.users, self.places = nn.Parameter(torch.zeros(0, DIMENSIONS)), nn.Parameter(torch.zeros(0, DIMENSIONS))
        self.biases = nn.Parameter(torch.zeros(0, 1))
        self.optimizer = torch.optim.AdamW(self.parameters(), lr=0.02, weight_decay=0.05, fused=True)

    def grow(self, users: int, places: int) -> None:
        for table, rows in (self.users, users), (self.places, places), (self.biases, places):
            grow(table, rows, 0.05, self.optimizer)

    def forward(self, users: Tensor) -> Tensor:
        return torch.addmm(self.biases.T, functional.embedding(users, self.users), self.places.T)  # (users, places)

    def of(self, users: Tensor, places: Tensor) -> Tensor:
        """Return the scores of `places` alone, (users, draws)."""
        products = functional.embedding(users, self.users)[:, None] * functional.embedding(places, self.places)
        return products.sum(-1) + functional.embedding(places, self.biases)[..., 0]

    def descend(self, loss: Tensor) -> None:
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()


class APOIRGame(NextPlaceModel):
    """The two players take turns on each batch of users."""

    def __init__(self, seed: int, reward_weight: float, half_life_checkins: float) -> None:
        self.random = np.random.default_rng(seed)
        self.reward_weight, self.half_life_checkins = reward_weight, half_life_checkins
        self.recommender, self.discriminator = APOIRPlayer(), APOIRPlayer()

    def epoch(self, visits: Visits) -> None:
        self._play(visits, np.arange(visits.shape[0]))

    def update(self, visits: Visits, start: int) -> None:
        self._play(visits, np.unique(visits.users[start:]))

    def can_score(self, user: int) -> bool:
        return user < len(self.recommender.users)

    @torch.inference_mode()
    def scores(self, visits: Visits, users: Sequence[int], steps: Sequence[int]) -> NDArray[np.float32]:
        return self.recommender(torch.tensor(users)).numpy()

    def _play(self, visits: Visits, users: NDArray[np.int64]) -> None:
        counts, points_km = visits.counts(self.half_life_checkins), _points_km(visits)
        with seeded(self.random):
            self.recommender.grow(*visits.shape)
            self.discriminator.grow(*visits.shape)
            for _ in range(PASSES):
                for batch in torch.from_numpy(self.random.permutation(users)).split(USERS_AT_ONCE):
                    self._turn(batch, torch.from_numpy(counts[batch.numpy()].toarray()), points_km)

    def _turn(self, users: Tensor, counts: Tensor, points_km: Tensor) -> None:
        log_policy = self.recommender(users).log_softmax(1)  # (users, places), like `counts`
        recommended = torch.multinomial(log_policy.detach().exp(), DRAWS, replacement=True)  # (users, draws)
        true = torch.multinomial(counts, DRAWS, replacement=True)

        of_recommended, of_true = self.discriminator.of(users, torch.cat([recommended, true], 1)).chunk(2, 1)
        self.discriminator.descend((functional.softplus(of_recommended) + functional.softplus(-of_true)).mean())

        distances_km = torch.cdist(points_km[recommended], points_km[true]).amin(2)  # (users, draws)
        nearness = torch.exp(-distances_km / NEAR_KM).nan_to_num().float()
        reward = torch.lerp(of_recommended.detach().sigmoid(), nearness, GEOGRAPHIC_SHARE)
        policy_gain = ((reward - reward.mean(1, keepdim=True)) * log_policy.gather(1, recommended)).mean()
        likelihood = (counts * log_policy).sum() / counts.sum()
        self.recommender.descend(-likelihood - self.reward_weight * policy_gain)


def _points_km(visits: Visits) -> Tensor:
    """(places, 3), from the centre of the Earth. NaN where a place has no position."""
    degrees = np.array([(place.latitude, place.longitude) for place in visits.descriptions], np.float64)
    north, east = torch.from_numpy(degrees).deg2rad().T
    return EARTH_RADIUS_KM * torch.stack([north.cos() * east.cos(), north.cos() * east.sin(), north.sin()], 1)


class APOIR(LearnedBaseline):
    """After Zhou et al., "Adversarial Point-of-Interest Recommendation" (WWW 2019)."""

    def models(self) -> Iterable[NextPlaceModel]:
        return (APOIRGame(self.seed, weight, half_life) for weight in (0.3, 3.0) for half_life in (20, 100))
