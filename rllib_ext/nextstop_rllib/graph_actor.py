"""The graph actor: the one copy of the graph that learns embeddings, while env runners follow it."""

import os
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import NamedTuple

from nextstop.checkins.records import Place
from nextstop.config import Config
from nextstop.files.tensors import Tensors
from nextstop.learning import EmbeddingTrainer, Event, Snapshot
from nextstop.learning.lagged_learning import LaggedLearning
from nextstop.learning.schedule import Round
from nextstop.representation.reward_gradients import RewardGradients


class GraphState(NamedTuple):
    snapshot: Snapshot
    representation: Tensors
    moments: Tensors  # of the representation's optimisers
    waiting: Tensors  # what has been learned, and is yet to take effect


def begin_graph(
    config: Config, catalogue: Sequence[Place], start: GraphState | None, executor: Executor | None = None
) -> LaggedLearning:
    """Return the graph for the start of a stream, or for going on with one."""
    device = "cuda" if config.graph_gpus else "cpu"
    if start:
        trainer = EmbeddingTrainer(config, start.snapshot, start.representation, device)
        trainer.representation.restore_moments(start.moments)
    else:
        trainer = EmbeddingTrainer(config, device=device)
        for place in catalogue:
            trainer.apply(place)
    return LaggedLearning(trainer, start.waiting if start else None, executor)


def state_of(learning: LaggedLearning, is_final: bool) -> GraphState:
    """Return all that a graph has learned. At the end of the stream, discovery is first fitted to all of it."""
    trainer = learning.trainer
    if is_final:
        trainer.refit(now=True)
    learned = trainer.representation.state(), trainer.representation.moments()
    return GraphState(trainer.snapshot(), *learned, learning.state())


class GraphActor:
    """Applies a round once the runners are done with it, and learns from it while they observe the next.

    So its graph is always the one from just before the round that is awaited, which is where a restarted runner must
    begin. Both calls that change it return what the runners are to apply, and Ray takes that straight to them.
    """

    def __init__(self, config: Config) -> None:
        self._config, self._fitting = config, ThreadPoolExecutor(1, initializer=os.nice, initargs=(5,))
        begin_graph(config, (), None)  # its imports take seconds, which pass while the runners start

    def begin(self, catalogue: Sequence[Place], start: GraphState | None) -> list[Event]:
        self._learning = begin_graph(self._config, catalogue, start, self._fitting)
        return self._learning.waiting

    def learn(self, round_: Round, gradients: RewardGradients | None) -> list[Event]:
        self._learning.trainer.apply_all(round_.checkins)
        if gradients:
            self._learning.trainer.feed_back(gradients)
        return self._learning.learn(round_)

    def snapshot(self) -> Snapshot:
        return self._learning.trainer.snapshot()

    def state(self, is_final: bool) -> GraphState:
        return state_of(self._learning, is_final)
