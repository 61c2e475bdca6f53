"""The vectors of the discriminator or of the generator."""

import numpy as np
import torch
from torch import Tensor, nn

from nextstop.discovery.geo_alm.batches import UserBatch
from nextstop.discovery.geo_alm.config import GeoALMConfig
from nextstop.discovery.geo_alm.geography import Geography
from nextstop.discovery.geo_alm.losses import skip_gram_loss

SPREAD = 0.05  # of the first vectors
SKIP_GRAM_SAMPLE = 128


class Player(nn.Module):
    def __init__(self, users: int, geography: Geography, config: GeoALMConfig, random: np.random.Generator) -> None:
        super().__init__()
        self._geography, self._config, self._random = geography, config, random
        self.users, self.places, self.regions = (
            nn.Parameter(SPREAD * self._tensor(random.standard_normal((rows, config.dimensions), np.float32)))
            for rows in (users, len(geography.near_places), len(geography.near_regions))
        )

    def located(self) -> Tensor:
        """Return `R(v) + v` of eq. 4, for every place."""
        if not self._config.regions:
            return self.places
        return self.places + self.regions.index_select(0, self._geography.region_of)

    def pool_scores(self, batch: UserBatch) -> Tensor:
        """Eq. 4, (users, pool)."""
        return self.users.index_select(0, batch.users) @ self.located().index_select(0, batch.pool).T

    def pair_scores(self, batch: UserBatch, drawn: Tensor) -> tuple[Tensor, Tensor]:
        """Eq. 4 for the visited places, (pairs,), and for the `drawn` columns of the pool, (users, draws)."""
        users, places = self.users.index_select(0, batch.users), self.located()
        visited = (users.index_select(0, batch.owners) * places.index_select(0, batch.places)).sum(1)
        negatives = places.index_select(0, batch.pool[drawn].flatten()).unflatten(0, drawn.shape)
        return visited, (users[:, None] * negatives).sum(2)

    def context_loss(self, step: int, steps: int) -> Tensor:
        """Eq. 5 and 6, weighted, for this step's share of the places and of the regions."""
        config, loss = self._config, self.users.new_zeros(())
        for vectors, contexts, weight in (
            (self.places, self._geography.near_places, config.place_context),
            (self.regions, self._geography.near_regions, config.region_context * config.regions),
        ):
            if weight:
                centres = self._tensor(np.arange(step, len(vectors), steps))
                sample = self._random.choice(len(vectors), min(SKIP_GRAM_SAMPLE, len(vectors)), replace=False)
                loss = loss + weight * skip_gram_loss(vectors, centres, contexts[centres], self._tensor(sample))
        return loss

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self._geography.region_of.device)
