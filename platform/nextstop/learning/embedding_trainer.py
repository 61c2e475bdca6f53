"""The one copy of the graph that learns the embeddings."""

import functools
from collections import Counter, deque
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from nextstop.config import Config
from nextstop.discovery.atlas import Atlas
from nextstop.discovery.fitting import fit_atlas
from nextstop.discovery.visit_history import VisitHistory
from nextstop.graph.entities import Entity
from nextstop.graph.schema import NONE
from nextstop.learning.graph_replica import GraphReplica, Snapshot
from nextstop.representation.base import Representation
from nextstop.representation.embeddings import EmbeddingUpdate
from nextstop.representation.reward_gradients import RewardGradients

_SPARSEST = 64  # blocks for each that the embeddings learn from


class EmbeddingTrainer(GraphReplica):
    def __init__(
        self,
        config: Config,
        start: Snapshot | None = None,
        learned: dict[str, NDArray[np.float32]] | None = None,
        device: str = "cpu",
    ) -> None:
        # These bring torch-geometric, which is slow to import.
        from nextstop.representation.gated import GatedModel
        from nextstop.representation.translation import TranslationModel

        super().__init__(config, start)
        model = GatedModel if config.representation.model == "gated" else TranslationModel
        self.representation: Representation = model(config.representation, config.seed, device)
        if learned:
            self.representation.restore(learned)
        # The users of the check-ins since the last `learn`. If the embeddings learn from a sample, a block's at most.
        self._visitors = deque[str](maxlen=config.block if self._is_sampling else None)
        self._feedback: list[RewardGradients] = []
        self._learned_to = self.graph.position

    def saw(self, user_ids: Sequence[str]) -> None:
        self._visitors.extend(user_ids if self.config.representation.enabled else ())

    def feed_back(self, feedback: RewardGradients) -> None:
        """Note the policy's gradients for the next `learn`. That of the pooled state is shared among its vectors."""
        _, count = self.embeddings.pooled(feedback.pool)
        self._feedback.append(feedback._replace(pooled=feedback.pooled / np.float32(count)))

    def next_update(self) -> EmbeddingUpdate | None:
        """Learn from the gradients and check-ins since the last call. Return the change, which is yet to be applied."""
        visits, feedback, self._feedback = Counter(map(self.graph.users.find, self._visitors)), self._feedback, []
        is_sampled, self._learned_to = self._is_sampled(self._learned_to, self.graph.position), self.graph.position
        self._visitors.clear()
        visits.pop(NONE, None)
        if feedback:
            self.representation.feed_back(self.graph, feedback)
        return self.representation.learn(self.graph, visits) if visits and is_sampled else None

    def learn(self) -> EmbeddingUpdate | None:
        """Apply the next update, and return it for replicas to apply."""
        if update := self.next_update():
            self.apply(update)
        return update

    def is_fit_due(self, fitted_at: int) -> bool:
        """Return whether the stream has grown enough since discovery was last fitted."""
        config = self.config.discovery
        return config.enabled and self.graph.position >= max(config.first_fit, config.growth * fitted_at)

    def fitter(self) -> Callable[[], Atlas]:
        """Return a call that fits discovery to the graph as it is now. Another thread may make it, and later."""
        config, visits = self.config, (VisitHistory.of(self.graph), self.graph.position)
        return functools.partial(
            fit_atlas, *visits, config.discovery, config.geo_alm, config.seed, self.representation.device
        )

    def refit(self, now: bool = False) -> Atlas | None:
        """Fit discovery if that is due, or `now` if anything is new. Return the change, for replicas to apply."""
        is_wanted = now and self.config.discovery.enabled and self.graph.position > self.atlas.position
        if not (is_wanted or self.is_fit_due(self.atlas.position)):
            return None
        self.atlas = self.fitter()()
        return self.atlas.copy()

    @property
    def _is_sampling(self) -> bool:
        return bool(self.config.representation.sample_after) and not self.config.representation.feedback_rate

    def _is_sampled(self, start: int, stop: int) -> bool:
        """Whether any block that these check-ins reach into is one of those that give the embeddings a turn."""
        block, sample_after = self.config.block, self.config.representation.sample_after or 0
        numbers = range(max(min(start + block, stop) - 1, 0) // block, max(stop - 1, 0) // block + 1)
        return not self._is_sampling or any(n % min(1 + n * block // sample_after, _SPARSEST) == 0 for n in numbers)

    def _forget(self, kind: Entity, row: int) -> None:
        super()._forget(kind, row)
        self.representation.forget(kind, row)
        self._feedback = []
        if kind == Entity.USER:
            self._visitors = deque(filter(self.graph.users.__contains__, self._visitors), self._visitors.maxlen)
