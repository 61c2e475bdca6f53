"""The one copy of the graph that learns the embeddings."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.records import Checkin
from nextstop.config import Config
from nextstop.discovery.atlas import Atlas
from nextstop.discovery.fitting import fit_atlas
from nextstop.graph.entities import Entity
from nextstop.learning.events import Event
from nextstop.learning.graph_replica import GraphReplica, Snapshot
from nextstop.representation.base import Representation
from nextstop.representation.embeddings import EmbeddingUpdate
from nextstop.representation.reward_gradients import RewardGradients

_SPARSEST = 8  # blocks for each that the embeddings learn from


class EmbeddingTrainer(GraphReplica):
    def __init__(
        self,
        config: Config,
        start: Snapshot | None = None,
        learned: dict[str, NDArray[np.float32]] | None = None,
        device: str = "cpu",
    ) -> None:
        from nextstop.representation.gated import GatedModel
        from nextstop.representation.translation import (
            TranslationModel,
        )  # with torch-geometric, which is slow to import

        super().__init__(config, start)
        model = GatedModel if config.representation.model == "gated" else TranslationModel
        self.representation: Representation = model(config.representation, config.seed, device)
        if learned:
            self.representation.restore(learned)
        self._unlearned: Counter[int] = Counter()  # by user: visits since the last `learn`
        self._feedback: list[RewardGradients] = []

    def apply(self, event: Event) -> bool:
        is_news = super().apply(event)
        if is_news and isinstance(event, Checkin) and self._is_sampled(self.graph.position):
            self._unlearned[self.graph.users.find(event.user_id)] += 1
        return is_news

    def feed_back(self, feedback: RewardGradients) -> None:
        """Note the policy's gradients for the next `learn`. That of the pooled state is shared among its vectors."""
        _, count = self.embeddings.pooled(feedback.pool)
        self._feedback.append(feedback._replace(pooled=feedback.pooled / np.float32(count)))

    def learn(self) -> EmbeddingUpdate | None:
        """Learn from the gradients and check-ins since the last call. Return the change, for replicas to apply."""
        visits, feedback, self._unlearned, self._feedback = self._unlearned, self._feedback, Counter(), []
        if feedback:
            self.representation.feed_back(self.graph, feedback)
        if not (visits and self.config.representation.enabled):
            return None
        if update := self.representation.learn(self.graph, visits):
            self.apply(update)
        return update

    def learn_all(self) -> list[Event]:
        """Learn the embeddings, and fit discovery if that is due. Return the changes, for replicas to apply."""
        return [event for event in (self.learn(), self.refit()) if event]

    def learns_at(self, position: int) -> bool:
        """Return whether `learn` or `refit` may have something to give when the stream has come that far."""
        return (self.config.representation.enabled and self._is_sampled(position)) or self._is_fit_due(position)

    def refit(self, now: bool = False) -> Atlas | None:
        """Fit discovery if the stream has grown enough for that. Return the change, for replicas to apply."""
        config = self.config.discovery
        if not self._is_fit_due(self.graph.position, now):
            return None
        self.atlas = fit_atlas(self.graph, config, self.config.geo_alm, self.config.seed, self.representation.device)
        return self.atlas.copy()

    def _is_sampled(self, position: int) -> bool:
        """Whether the embeddings learn from the block of the check-in that brought the stream that far."""
        config, block = self.config.representation, self.config.block
        if config.feedback_rate or not config.sample_after:
            return True
        number = max(position - 1, 0) // block
        return number % min(1 + number * block // config.sample_after, _SPARSEST) == 0

    def _is_fit_due(self, position: int, now: bool = False) -> bool:
        config, fitted_at = self.config.discovery, self.atlas.position
        return config.enabled and position >= (
            fitted_at + 1 if now else max(config.first_fit, config.growth * fitted_at)
        )

    def _forget(self, kind: Entity, row: int) -> None:
        super()._forget(kind, row)
        self.representation.forget(kind, row)
        self._feedback = []
        if kind == Entity.USER:
            self._unlearned.pop(row, None)
