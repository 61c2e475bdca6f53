"""Check-ins learned in a second: on RLlib as Nextstop uses it, as it comes, and in a plain loop without Ray."""

import contextlib
import itertools
import time
from collections.abc import Iterator

import ray
import stock_dqn

from nextstop import Checkins, Config, load_config
from nextstop.cluster.session import ray_session
from nextstop.learning import Agent
from nextstop.numerics.determinism import one_thread
from nextstop_rllib.build import algorithm_for

WARM_UP, ROUND, ROUNDS = 2048, 8192, 5


def measure(stream: Checkins) -> None:
    """The three take turns over the same stretches of the stream, so that a slow minute is slow for all."""
    config = load_config(settings={"holdout": 0, "replay.early_updates": 0})  # RLlib has no such schedule
    ray.cloudpickle.register_pickle_by_value(stock_dqn)
    with ray_session(cpus=3), one_thread(), contextlib.ExitStack() as stack:
        ways = {"Nextstop on RLlib": _on_rllib, "a plain loop": _plain, "stock RLlib DQN": stock_dqn.positions}
        runs = {name: stack.enter_context(contextlib.closing(way(stream, config))) for name, way in ways.items()}
        seconds = {name: [] for name in runs}
        for stop, name in itertools.product(range(WARM_UP, WARM_UP + ROUNDS * ROUND + 1, ROUND), runs):
            start = time.perf_counter()
            assert next(position for position in runs[name] if position >= stop) == stop
            seconds[name].append(time.perf_counter() - start)
    ours = seconds["Nextstop on RLlib"][1:]
    for name, (_, *rounds) in seconds.items():
        ratios = [theirs / own for theirs, own in zip(rounds, ours, strict=True)]
        print(
            f"{name}: {ROUNDS * ROUND / sum(rounds):,.0f} check-ins a second. Nextstop on RLlib is "
            f"{sum(rounds) / sum(ours):.2f} times that ({min(ratios):.2f} to {max(ratios):.2f} by round)"
        )


def _on_rllib(stream: Checkins, config: Config) -> Iterator[int]:
    with algorithm_for(stream, config, {}) as algorithm:
        for _ in algorithm.blocks():
            if (algorithm.position - WARM_UP) % ROUND == 0:  # the work begun on the next block counts for this turn
                algorithm.env_runner_group.foreach_env_runner("ping")
            yield algorithm.position


def _plain(stream: Checkins, config: Config) -> Iterator[int]:
    agent = Agent.untrained(config)
    for _ in agent.run(stream):
        yield agent.graph.position
