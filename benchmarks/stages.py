"""Each stage of training, timed alone on one core, and what follows from that for a cluster."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator

from nextstop import Checkins, Config
from nextstop.evaluation import StreamProtocol
from nextstop.learning import Agent, GraphReplica, RolloutBuffer
from nextstop.numerics.determinism import one_thread
from nextstop.policy import Reward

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

    agent, replica = (
        Agent.untrained(config),
        GraphReplica(config),
    )  # the actor's graph and the driver's loop; a runner's
    actor, rollouts = agent.replica, RolloutBuffer(replica, Reward(config.reward, {}))
    agent.environment.collect, agent.environment.learn = lambda: rollout, list
    scores = StreamProtocol(stream, len(stream) - 1, config.preset, {})
    for block in stream[:-1].blocks(config.block):
        with timed("actor applying"):
            for checkin in block:
                actor.apply(checkin)
        with timed("actor embedding"):
            update = actor.learn()
        with timed("actor fitting"):
            atlas = actor.refit()
        with timed("runner"):
            for checkin in block:
                rollouts.add(checkin)
            rollout = rollouts.collect(agent.policy)
            for event in filter(None, (update, atlas)):
                replica.apply(event)
        with timed("driver"):
            scores.add(block, agent.loop.predict())
        with timed("learner"):
            agent.loop.learn(len(block))
    return seconds
