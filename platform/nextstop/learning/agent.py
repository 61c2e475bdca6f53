"""A model that goes on learning within one process."""

import copy
import math
from collections.abc import Collection, Iterator

from nextstop.checkins.records import Checkin, Place
from nextstop.checkins.stream import Checkins
from nextstop.config import Config
from nextstop.feedback import LocalFeedback
from nextstop.graph.erasure.footprint import footprint
from nextstop.graph.erasure.tombstones import Tombstone, TombstoneMatcher, Tombstones, tombstones_for
from nextstop.graph.events import Erasure, NewPlace, Removal
from nextstop.learning.counting_baselines import BaselineCounter
from nextstop.learning.embedding_trainer import EmbeddingTrainer
from nextstop.learning.environment import LocalEnvironment, StreamEnvironment, methods_to_count
from nextstop.learning.lagged_learning import LaggedLearning
from nextstop.learning.loop import Loop
from nextstop.learning.model import Model, new_policy
from nextstop.learning.rollout import RolloutBuffer
from nextstop.learning.schedule import rounds
from nextstop.policy import Experience, Policy, PolicyTrainer, ReplayBuffer, Reward, WordVectors


class Agent:
    """Every check-in changes the graph at once. Embeddings and policy learn whenever a block of them is complete."""

    def __init__(self, replica: EmbeddingTrainer, policy: Policy, words: WordVectors, name: str, revision: int) -> None:
        self.replica, self.policy, self._words, self.name, self.revision = replica, policy, words, name, revision
        self.config, self.graph, reward = replica.config, replica.graph, Reward(replica.config.reward, words)
        self.environment = LocalEnvironment(replica, RolloutBuffer(replica, reward, policy))
        self.trainer = PolicyTrainer(policy)
        replay = ReplayBuffer(self.config.replay, with_next=self.config.policy.gamma > 0)
        self.loop = Loop(self.config, self.environment, self.trainer, reward, replay, self.graph.position)
        self.tombstones, self._has_erased = Tombstones(), False
        self.feedback = LocalFeedback(replica.reranker, self.graph, self.config.seed)

    @classmethod
    def untrained(cls, config: Config, word_vectors: WordVectors | None = None) -> "Agent":
        """Return an agent that has seen nothing."""
        return cls(EmbeddingTrainer(config), new_policy(config), word_vectors or {}, config.preset, 0)

    @classmethod
    def of(cls, model: Model) -> "Agent":
        """Return an agent that goes on from a model, with an empty replay buffer."""
        replica = EmbeddingTrainer(model.config, model.snapshot, model.representation)
        agent = cls(replica, model.policy(), model.word_vectors, model.name, model.revision)
        agent.tombstones.extend(model.tombstones)
        for each in model.given_lists:
            agent.feedback.keep(each)
        return agent

    def to_model(self) -> Model:
        """Return a copy of all that it has learned."""
        self._relink()
        learned = self.replica.snapshot(), self.policy.weights(), self.replica.representation.state()
        stones, lists = tuple(self.tombstones), self.feedback.lists
        return Model(self.name, self.revision, self.config, *learned, self._words, stones, given_lists=lists)

    def run(self, checkins: Checkins, scored_from: float = math.inf) -> Iterator[tuple[Checkins, Experience | None]]:
        """Go through a stream as training does, and yield each round's check-ins with what was predicted for them."""
        for place in checkins.catalogue:
            self.apply(place)
        self.loop.predict()
        rollouts, stream = self.environment.rollouts, rounds(self.config, checkins)
        rollouts.actor = copy.deepcopy(self.policy)
        rollouts.counter = BaselineCounter.of(self.graph, methods_to_count(checkins, scored_from))
        training = StreamEnvironment(LaggedLearning(self.replica), rollouts, stream, scored_from, self.policy.weights)
        self.loop.environment, remaining = training, len(checkins)
        try:
            while remaining:
                experience, (_, block, _, _, remaining) = self.learn(), training.round
                for checkin in block if len(self.replica.reranker.engagement) else ():
                    self.feedback.credit(checkin)
                yield block, experience
        finally:
            self.loop.environment, rollouts.actor, rollouts.counter = self.environment, self.policy, BaselineCounter(0)

    def observe(self, checkin: Checkin, is_scored: bool = False) -> bool:
        """Note what could have been recommended, then apply the check-in. Return whether it was news."""
        is_news = self.environment.rollouts.add_all([checkin], 0 if is_scored else 1) > 0
        self.feedback.credit(checkin)
        return is_news

    def apply(self, event: Checkin | Place | NewPlace | Erasure | Removal) -> bool:
        """Change the graph without learning from the change. Return whether it was news."""
        if not isinstance(event, Erasure | Removal):
            return self.replica.apply(event)
        self.loop.predict()
        is_news, self._has_erased = self.replica.apply(event), True
        self.loop.predict()  # which wipes those who have left from the replay buffer
        return is_news

    def erase(self, user_ids: Collection[str]) -> int:
        """Erase users as of now, and return how many of them were known."""
        known = sum(user_id in self.graph.users for user_id in set(user_ids))
        erasure = Erasure(tuple(user_ids), tuple(footprint(self.graph, user_ids).private))
        self.tombstones.extend(tombstones_for(self.graph, erasure, self.tombstones.salt))
        self.apply(erasure)
        self.feedback.bury(self.tombstones)
        return known

    def adopt(self, stones: Collection[Tombstone]) -> int:
        """Carry out erasures that were made elsewhere, and return how many of their users were known."""
        known = 0
        for event in TombstoneMatcher(self.graph).events([stone for stone in stones if stone not in self.tombstones]):
            known += sum(each in self.graph.users for each in event.user_ids) if isinstance(event, Erasure) else 0
            self.apply(event)
        self.tombstones.extend(stones)
        self.feedback.bury(self.tombstones)
        return known

    @property
    def is_due(self) -> bool:
        return self.graph.position - self.loop.position >= self.config.block

    def learn(self) -> Experience | None:
        """Predict the check-ins observed so far with the weights from before them, then learn from them."""
        experience = self.loop.predict()
        self._relink()
        self.loop.learn(self.graph.position - self.loop.position)
        self.revision += 1
        return experience

    def _relink(self) -> None:
        """Once for many erasures, and always before the atlas is stored."""
        if self._has_erased and (atlas := self.replica.relinked()):
            self.replica.apply(atlas)
        self._has_erased = False
