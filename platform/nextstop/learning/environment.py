"""The loop's environment within one process."""

from nextstop.learning.embedding_trainer import EmbeddingTrainer
from nextstop.learning.events import Event
from nextstop.learning.rollout import Actor, Rollout, RolloutBuffer
from nextstop.policy import Reward
from nextstop.representation.reward_gradients import RewardGradients


class LocalEnvironment:
    """One graph both is observed and learns its embeddings. Check-ins go in through `rollouts`."""

    def __init__(self, replica: EmbeddingTrainer, actor: Actor, reward: Reward) -> None:
        self.replica, self.actor, self.rollouts = replica, actor, RolloutBuffer(replica, reward)

    def collect(self) -> Rollout:
        return self.rollouts.collect(self.actor)

    def feed_back(self, gradients: RewardGradients) -> None:
        self.replica.feed_back(gradients)

    def learn(self) -> list[Event]:
        return self.replica.learn_all()
