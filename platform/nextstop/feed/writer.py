"""The one copy of the graph that learns the embeddings."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.records import Checkin
from nextstop.config import Config
from nextstop.discovery.atlas import Atlas
from nextstop.discovery.fitting import fit_atlas
from nextstop.feed.events import Event
from nextstop.feed.follower import Follower, Snapshot
from nextstop.graph.entities import Entity
from nextstop.representation.base import Representation
from nextstop.representation.feedback import Feedback
from nextstop.representation.gated import GatedModel
from nextstop.representation.translation import TranslationModel
from nextstop.representation.vectors import VectorUpdate


class Writer(Follower):
    def __init__(
        self,
        config: Config,
        start: Snapshot | None = None,
        learned: dict[str, NDArray[np.float32]] | None = None,
        device: str = "cpu",
    ) -> None:
        super().__init__(config, start)
        model = GatedModel if config.representation.model == "gated" else TranslationModel
        self.representation: Representation = model(config.representation, config.seed, device)
        if learned:
            self.representation.restore(learned)
        self._unlearned: Counter[int] = Counter()  # by user: visits since the last `learn`
        self._feedback: list[Feedback] = []

    def apply(self, event: Event) -> bool:
        is_news = super().apply(event)
        if is_news and isinstance(event, Checkin):
            self._unlearned[self.graph.users.find(event.user_id)] += 1
        return is_news

    def feed_back(self, feedback: Feedback) -> None:
        """Note the policy's gradients for the next `learn`. That of the pooled state is shared among its vectors."""
        _, count = self.vectors.pooled(feedback.pool)
        self._feedback.append(feedback._replace(pooled=feedback.pooled / np.float32(count)))

    def learn(self) -> VectorUpdate | None:
        """Learn from the feedback and check-ins since the last call. The result, applied here, is for the feed."""
        visits, feedback, self._unlearned, self._feedback = self._unlearned, self._feedback, Counter(), []
        if feedback:
            self.representation.feed_back(self.graph, feedback)
        if not (visits and self.config.representation.enabled):
            return None
        if update := self.representation.learn(self.graph, visits):
            self.apply(update)
        return update

    def learns_at(self, position: int) -> bool:
        """Whether `learn` or `refit` may have something to give when the stream has come that far."""
        return self.config.representation.enabled or self._is_fit_due(position)

    def refit(self, now: bool = False) -> Atlas | None:
        """Fit discovery if the stream has grown enough for that. The result, applied here, is for the feed."""
        config = self.config.discovery
        if not self._is_fit_due(self.graph.position, now):
            return None
        self.atlas = fit_atlas(self.graph, config, self.config.geo_alm, self.config.seed, self.representation.device)
        return self.atlas.copy()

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
