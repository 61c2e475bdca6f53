"""The algorithm for a stream and settings that are at hand, on a Ray that is running."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from nextstop.checkins.stream import Checkins
from nextstop.cluster.watchdog import ray_is_lost
from nextstop.config import Config
from nextstop.evaluation.comparison import OnBlock
from nextstop.learning import Model
from nextstop.policy import WordVectors

if TYPE_CHECKING:
    from nextstop_rllib.algorithm import Nextstop


@contextlib.contextmanager
def algorithm_for(
    checkins: Checkins, settings: Config, word_vectors: WordVectors, in_process: bool = False
) -> Iterator["Nextstop"]:
    """Give the algorithm, and stop it afterwards. `in_process` spares a short run the starting of processes."""
    from nextstop_rllib.config import NextstopConfig  # slow to import, so only once the input has passed
    from nextstop_rllib.stream import Stream

    config = NextstopConfig().settings(settings).reporting(tensorboard=False)
    config.stream, config.word_vectors = Stream(checkins, {}, is_shared=False), word_vectors
    config.num_env_runners, config.num_learners = (0, 0) if in_process else (settings.runners, settings.remote_learners)
    algorithm = config.build_algo()
    try:
        yield algorithm
    finally:
        if not ray_is_lost():
            algorithm.stop()


def learn(
    checkins: Checkins, settings: Config, word_vectors: WordVectors, on_block: OnBlock, in_process: bool = False
) -> Model:
    """Return the model that a whole stream gives. `on_block` is told each block, and what was predicted for it."""
    with algorithm_for(checkins, settings, word_vectors, in_process) as algorithm:
        for block, experience in algorithm.blocks():
            on_block(block, experience)
        return algorithm.to_model(settings.preset)
