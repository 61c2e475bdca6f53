"""The graph actor: the one copy of the graph that learns embeddings, while env runners follow it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import ray

from nextstop.checkins.records import Place
from nextstop.checkins.stream import NO_CHECKINS, Checkins
from nextstop.config import Config
from nextstop.files.tensors import Tensors
from nextstop.learning import EmbeddingTrainer, Event, Snapshot
from nextstop.representation.reward_gradients import RewardGradients


class Publication(NamedTuple):
    """All that runners need for one block. Ray keeps one copy on each node, however many read it."""

    epoch: int  # it goes up when the algorithm is restored from a checkpoint
    start: int  # the block's position in the stream
    learned: list[Event]  # from the block before
    block: Checkins
    graph_actor: Any  # for a runner that must start from a snapshot


class GraphState(NamedTuple):
    snapshot: Snapshot
    representation: Tensors
    moments: Tensors  # of the representation's optimisers


def begin_graph(config: Config, catalogue: Sequence[Place], start: GraphState | None) -> EmbeddingTrainer:
    """Return the graph for the start of a stream, or for going on with one."""
    device = "cuda" if config.graph_gpus else "cpu"
    if start:
        trainer = EmbeddingTrainer(config, start.snapshot, start.representation, device)
        trainer.representation.restore_moments(start.moments)
    else:
        trainer = EmbeddingTrainer(config, device=device)
        for place in catalogue:
            trainer.apply(place)
    return trainer


def state_of(trainer: EmbeddingTrainer, is_final: bool) -> GraphState:
    """Return all that a graph has learned. At the end of the stream, discovery is first fitted to all of it."""
    if is_final:
        trainer.refit(now=True)
    return GraphState(trainer.snapshot(), trainer.representation.state(), trainer.representation.moments())


class GraphActor:
    """Publishes a block of check-ins, and applies it only once the runners are done with it.

    So its own graph is always the one from just before the current block, which is where a restarted runner must
    begin, and it learns the embeddings while the learner is busy with the policy.
    """

    _epoch = 0

    def begin(self, config: Config, catalogue: Sequence[Place], start: GraphState | None) -> None:
        self._trainer, self._epoch = begin_graph(config, catalogue, start), self._epoch + 1
        self._behind = self._block = NO_CHECKINS

    def publish(self, block: Checkins, gradients: RewardGradients | None) -> Publication:
        """Pass a block on, with what there is to learn from the one before. Only for that must the runners wait."""
        self.catch_up()
        trainer, self._behind, self._block, learned = self._trainer, self._block, block, []
        if trainer.learns_at(start := trainer.graph.position + len(self._behind)):
            self.catch_up()
            if gradients:
                trainer.feed_back(gradients)
            learned = trainer.learn_all()
        return Publication(self._epoch, start, learned, block, ray.get_runtime_context().current_actor)

    def catch_up(self) -> None:
        """Apply the block before the current one, unless that is done."""
        for checkin in self._behind:
            self._trainer.apply(checkin)
        self._behind = NO_CHECKINS

    def snapshot(self) -> Snapshot:
        self.catch_up()
        return self._trainer.snapshot()

    def state(self, is_final: bool) -> GraphState:
        self.catch_up()
        return state_of(self._trainer, is_final)
