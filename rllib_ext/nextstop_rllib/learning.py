"""The RLlib algorithm over a whole stream, on a Ray that is running."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from nextstop.checkins.stream import Checkins
from nextstop.checkpoints import Checkpoint
from nextstop.cluster.watchdog import ray_is_lost
from nextstop.config import Config
from nextstop.evaluation.comparison import OnBlock
from nextstop.model import Model
from nextstop.policy.similarity import WordVectors

if TYPE_CHECKING:
    from nextstop_rllib.algorithm import Nextstop


@contextlib.contextmanager
def algorithm_for(
    checkins: Checkins,
    config: Config,
    word_vectors: WordVectors,
    start: Checkpoint | None = None,
    graph_actor: str | None = None,
) -> Iterator["Nextstop"]:
    """Ready for its first step. Name a graph actor to borrow it, and to start no process."""
    from nextstop_rllib.algorithm import NextstopConfig  # slow to import, so only once the input has passed
    from nextstop_rllib.compact import Compact

    described = NextstopConfig(Compact if graph_actor else None).for_stream(checkins, config, word_vectors)
    algorithm = (described.borrowing(graph_actor) if graph_actor else described.distributed()).build_algo()
    try:
        algorithm.begin(checkins, start)
        del start  # which may be large
        yield algorithm
    finally:
        if not ray_is_lost():
            algorithm.stop()


def learn(
    checkins: Checkins, config: Config, word_vectors: WordVectors, on_block: OnBlock, graph_actor: str | None = None
) -> Model:
    with algorithm_for(checkins, config, word_vectors, graph_actor=graph_actor) as algorithm:
        for block, experience in algorithm.run():
            on_block(block, experience)
        return algorithm.to_model(config.preset)
