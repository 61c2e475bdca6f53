"""The loop's environments within one process."""

from collections.abc import Callable, Iterator

from nextstop.checkins.stream import Checkins
from nextstop.config import Config
from nextstop.graph.block import Block
from nextstop.graph.graph import Graph
from nextstop.learning.counting_baselines import NAMES, BaselineCounter
from nextstop.learning.embedding_trainer import EmbeddingTrainer
from nextstop.learning.events import Event
from nextstop.learning.lagged_learning import LaggedLearning
from nextstop.learning.rollout import Rollout, RolloutBuffer
from nextstop.learning.schedule import Round
from nextstop.policy import Weights
from nextstop.representation.reward_gradients import RewardGradients


class LocalEnvironment:
    """One graph both is observed and learns, at once. Check-ins go in through `rollouts`."""

    def __init__(self, replica: EmbeddingTrainer, rollouts: RolloutBuffer) -> None:
        self.replica, self.rollouts = replica, rollouts

    def collect(self) -> Rollout:
        return self.rollouts.collect()

    def feed_back(self, gradients: RewardGradients) -> None:
        self.replica.feed_back(gradients)

    def learn(self) -> list[Event]:
        return [event for event in (self.replica.learn(), self.replica.refit()) if event]


class StreamEnvironment(LocalEnvironment):
    """Goes through a stream's rounds with the lags that remote runners have, and so gives just what they do.

    `weights` gives the learner's. `earlier` are those of a round before, for going on from a checkpoint.
    """

    def __init__(
        self,
        learning: LaggedLearning,
        rollouts: RolloutBuffer,
        rounds: Iterator[Round],
        scored_from: float,
        weights: Callable[[], Weights],
        earlier: Weights | None = None,
    ) -> None:
        super().__init__(learning.trainer, rollouts)
        self.learning, self.earlier = learning, earlier or {}
        self._rounds, self._scored_from, self._weights = rounds, scored_from, weights

    def collect(self) -> Rollout:
        self.round, latest = next(self._rounds), self._weights()
        self.rollouts.actor.set_weights(self.earlier if self.round.is_ahead and self.earlier else latest)
        self.earlier = latest
        self.rollouts.add_all(self.round.checkins, self._scored_from - self.round.start)
        return super().collect()

    def learn(self) -> list[Event]:
        return self.learning.learn(self.round)


def methods_to_count(stream: Checkins, scored_from: float) -> int:
    """Return how many of the counting baselines a stream needs: none, if nothing is to be scored."""
    return len(NAMES) if scored_from < len(stream) else 0


def counter_at(config: Config, stream: Checkins, position: int, scored_from: float) -> BaselineCounter:
    """Return the baselines' counts at a position of a stream."""
    counter = BaselineCounter(methods_to_count(stream, scored_from))
    graph = Graph(config.graph, config.privacy, has_paths=False)
    if position and counter.counts.methods:
        for place in stream.catalogue:
            graph.edit(place)
        for checkins in stream[:position].blocks(8192):
            counter.follow(Block(graph, checkins))
    return counter
