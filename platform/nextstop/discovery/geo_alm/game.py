"""The discriminator and the generator, trained in turns."""

import numpy as np
import torch
from torch import Tensor

from nextstop.discovery.geo_alm import losses
from nextstop.discovery.geo_alm.batches import UserBatch, UserBatches, pair_weights
from nextstop.discovery.geo_alm.config import GeoALMConfig
from nextstop.discovery.geo_alm.geography import geography_of
from nextstop.discovery.geo_alm.player import Player
from nextstop.discovery.pairs import Factors, Pairs

_BETAS = 0.9, 0.99


def fit_geo_alm(pairs: Pairs, config: GeoALMConfig, seed: int, device: str = "cpu") -> Factors:
    """Fit the discriminator's vectors, and add its region's to each place's. A user without a visit gets zeros."""
    if not pairs.visits.count_nonzero():
        return Factors._make(np.zeros((rows, config.dimensions), np.float32) for rows in pairs.visits.shape)
    with torch.inference_mode(False):  # which also turns gradients on, whatever the caller is in
        game = Game(pairs, config, seed, device)
        for epoch in range(config.epochs):
            if config.adversary:
                game.train_generator()
            game.train_discriminator(config.learning_rate * min(1, 2 * (1 - epoch / config.epochs)))
    users, places = (table.numpy(force=True) for table in (game.discriminator.users, game.discriminator.located()))
    return Factors(users * (pairs.visits.sum(axis=1) > 0)[:, None], places)


class Game:
    def __init__(self, pairs: Pairs, config: GeoALMConfig, seed: int, device: str = "cpu") -> None:
        self._config, self._random = config, np.random.default_rng(seed)
        self._batches = UserBatches(pair_weights(pairs.visits, config), config, self._random, device)
        geography = geography_of(pairs.points, config.neighbours, config.region_km, device)
        self.discriminator, self.generator = (
            Player(pairs.visits.shape[0], geography, config, self._random) for _ in range(2)
        )
        tables = zip(self.discriminator.parameters(), (config.l2, config.l2, config.region_l2), strict=True)
        groups = [{"params": [table], "weight_decay": l2 / len(self._batches)} for table, l2 in tables]
        self._ranking = torch.optim.Adam(groups, betas=_BETAS, fused=True)
        self._reinforce = torch.optim.Adam(
            self.generator.parameters(), config.generator_learning_rate, _BETAS, fused=True
        )

    def train_discriminator(self, learning_rate: float) -> None:
        config = self._config
        weight = 1.0 if config.adversary else config.uniform_weight
        for group in self._ranking.param_groups:
            group["lr"] = learning_rate
        for step, batch in enumerate(self._batches):
            with torch.no_grad():
                drawn = self.draw(self.logits(batch).softmax(1))
            loss = weight * losses.ranking_loss(
                *self.discriminator.pair_scores(batch, drawn), batch, config.skip_margin
            )
            _descend(self._ranking, loss + self.discriminator.context_loss(step, len(self._batches)))

    def train_generator(self) -> None:
        config = self._config
        with torch.no_grad():
            for own, other in zip(self.generator.parameters(), self.discriminator.parameters(), strict=True):
                own.lerp_(other, config.follow)
        if not config.generator_learning_rate:
            return
        for step, batch in enumerate(self._batches):
            log_chances = self.logits(batch).log_softmax(1)
            with torch.no_grad():
                drawn = self.draw(log_chances.exp())
                rewards = losses.rewards(*self.discriminator.pair_scores(batch, drawn), batch)
                entropy = rewards.new_zeros(len(drawn)).index_add_(0, batch.owners, batch.weights, alpha=config.entropy)
            of_drawn = log_chances.gather(1, drawn) - batch.offsets.gather(1, drawn)  # in the whole catalogue
            loss = losses.policy_loss(of_drawn, rewards, entropy, config.reward_baseline)
            _descend(self._reinforce, loss + self.generator.context_loss(step, len(self._batches)))

    def logits(self, batch: UserBatch) -> Tensor:
        """Return eq. 7's logits of unvisited places, (users, pool). Without an adversary they are all equal."""
        if not self._config.adversary:
            return batch.offsets
        return batch.offsets.add(self.generator.pool_scores(batch), alpha=1 / self._config.temperature)

    def draw(self, chances: Tensor) -> Tensor:
        """Columns of `chances`, (users, draws): one from each of as many slices of equal probability."""
        draws, cumulative = self._config.negatives, chances.cumsum(1)
        quantiles = (np.arange(1, draws + 1) - self._random.random((len(chances), draws))) / draws
        return torch.searchsorted(cumulative, torch.as_tensor(quantiles).to(chances) * cumulative[:, -1:])


def _descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
