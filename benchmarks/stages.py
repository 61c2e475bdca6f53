"""Each stage of training, timed alone on one core, and what follows from that for a cluster."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator

from nextstop import Checkins, Config
from nextstop.acting import act, new_replay
from nextstop.evaluation.judge import graph_for_judging
from nextstop.evaluation.stream import StreamProtocol
from nextstop.feed.follower import Follower
from nextstop.feed.writer import Writer
from nextstop.model import new_policy
from nextstop.policy.similarity import CategorySimilarity
from nextstop.policy.trainer import Trainer
from nextstop.repeatable import one_thread

CORES = 100  # of the cluster in the projection


def measure(stream: Checkins, config: Config) -> None:
    """Over the part of a stream that is not held out. Ray's calls are left out."""
    with one_thread():
        _stages(stream[: 2 * config.discovery.first_fit], config)  # loads the kernels
        us = {stage: 1e6 * seconds / len(stream) for stage, seconds in _stages(stream, config).items()}
    print(
        f"{config.preset}, microseconds a check-in: " + ", ".join(f"{stage} {value:.0f}" for stage, value in us.items())
    )
    # Every runner applies every check-in, and they share the rest. They wait while the actor learns, and for its
    # applying too if it learns from each block. The driver and the learner work meanwhile, in turns.
    shared, driver = us["runner"] - us["actor applying"], us["driver"] + us["learner"]
    waited = us["actor embedding"] + us["actor fitting"] + us["actor applying"] * config.representation.enabled
    chain = waited + us["actor applying"] + shared / (CORES - 2)
    print(
        f"  Projected: with {shared / waited:.0f} runners, they wait for the actor as long as they observe.",
        f"On {CORES} cores, actor and runners allow {1e6 / chain:,.0f} check-ins a second,",
        f"and driver and learner {1e6 / driver:,.0f}.",
    )


def _stages(stream: Checkins, config: Config) -> Counter[str]:
    seconds = Counter[str]()

    @contextlib.contextmanager
    def timed(stage: str) -> Iterator[None]:
        start = time.process_time()
        yield
        seconds[stage] += time.process_time() - start

    writer, follower, policy, replay = Writer(config), Follower(config), new_policy(config), new_replay(config)
    trainer, similarity = Trainer(policy), CategorySimilarity({})
    scores = StreamProtocol(stream, len(stream) - 1, config.preset, graph_for_judging(config), {})
    for block in stream[:-1].blocks(config.block):
        start = writer.graph.position
        with timed("actor applying"):
            for checkin in block:
                writer.apply(checkin)
        with timed("actor embedding"):
            update = writer.learn()
        with timed("actor fitting"):
            atlas = writer.refit()
        with timed("runner"):
            experience = act(policy, follower, list(filter(None, map(follower.observe_and_apply, block))), similarity)
            for event in filter(None, (update, atlas)):
                follower.apply(event)
        with timed("driver"):
            replay.add(experience)
            scores.add(block, experience)
        with timed("learner"):
            replay.train(start, writer.graph.position, trainer.update)
    return seconds
