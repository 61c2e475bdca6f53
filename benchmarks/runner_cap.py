"""The most that any number of runners could give: training on real Ray, with a runner that does not observe.

It applies every check-in, as each of many runners would, and returns rows that it recorded at the start.
Usage: python benchmarks/runner_cap.py DATA
"""

import json
import sys
import time

import numpy as np
import psutil
import ray

import nextstop
import nextstop_rllib
from nextstop.evaluation import StreamProtocol
from nextstop.learning import Agent, Rollout
from nextstop.learning.observing import Share
from nextstop.policy import merge
from nextstop_rllib.env_runner import ShardEnvRunner

RECORDED = 8192  # the longest round


def runner_of(recorded: nextstop.Checkins) -> type[ShardEnvRunner]:
    class Replaying(ShardEnvRunner):
        def __init__(self, **options: object) -> None:
            super().__init__(**options)
            self._rows = merge([rows for _, rows in Agent.untrained(self._plan.settings).run(recorded, scored_from=0)])

        def begin(self, *state: object) -> None:
            super().begin(*state)
            self._rollouts._share = Share(runner=-1)

        def sample(self, *, round_: object, **options: object) -> Rollout:
            super().sample(round_=round_, **options)
            rows, count = self._rows, len(round_.checkins)
            columns = [column[:count] for column in rows[1:-2]]
            rows = type(rows)(rows.observations.take(slice(count)), *columns, rows.scored.take(np.arange(count)))
            position = rows.position + round_.start
            scored = rows.scored._replace(position=position) if round_.start >= self._plan.scored_from else None
            return Rollout(rows._replace(position=position, scored=scored), {})

    return Replaying


def cpu_seconds() -> np.ndarray:
    """Of the driver with its learner, of the runner, and of the graph actor with its fits of discovery."""
    children = psutil.Process().children(recursive=True)
    actors = (
        next(each for each in children if name in " ".join(each.cmdline())) for name in ("Replaying", "GraphActor")
    )
    return np.array([sum(each.cpu_times()[:2]) for each in (psutil.Process(), *actors)])


def main(data: str) -> None:
    stream = nextstop.read_checkins(data)
    with nextstop_rllib.ray_session():
        config = nextstop_rllib.NextstopConfig().checkins(stream).reporting(tensorboard=False)
        recorded = next(stream.blocks(RECORDED))
        algorithm = config.env_runners(num_env_runners=1, env_runner_cls=runner_of(recorded)).build_algo()
        scores, blocks = StreamProtocol(stream, algorithm.plan.scored_from, "nextstop", {}), algorithm.blocks()
        scores.add(*next(blocks))
        start_s, start_cpu = time.perf_counter(), cpu_seconds()
        for block in blocks:
            scores.add(*block)
        seconds, cpu = time.perf_counter() - start_s, cpu_seconds() - start_cpu
        ray.get(algorithm._environment._learned)
        algorithm.stop()
    us = ", ".join(
        f"{name} {1e6 * each / len(stream):.1f}" for name, each in zip(("driver", "runner", "actor"), cpu, strict=True)
    )
    print(f"Microseconds of CPU for a check-in: {us}", file=sys.stderr)
    figures = {"check-ins a second, with any number of runners": len(stream) / seconds}
    print(json.dumps(figures | {"the same, were each process to have one core": len(stream) / cpu.max()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
