"""Check-ins learned in a second, early in a stream: by the installed version, and by RLlib's DQN on the same module.

Usage: python benchmarks/throughput.py DATA
"""

import contextlib
import json
import sys
import tempfile
import time
from collections.abc import Iterable

import nextstop
import nextstop_rllib

WARM_UP, TIMED = 2048, 40_960


def rate(times_s: dict[int, float]) -> float:
    """From the times at which training reached its positions."""
    first, last = (min(at for at in times_s if at >= wanted) for wanted in (WARM_UP, WARM_UP + TIMED))
    return (last - first) / (times_s[last] - times_s[first])


def on_stock_dqn(stream: nextstop.Checkins, config: nextstop.Config) -> Iterable[tuple[int, float]]:
    import ray
    import stock_dqn

    ray.cloudpickle.register_pickle_by_value(stock_dqn)
    with nextstop_rllib.ray_session(cpus=3), contextlib.closing(stock_dqn.positions(stream, config)) as positions:
        for position in positions:
            yield position, time.perf_counter()
            if position >= WARM_UP + TIMED:
                return


def main(data: str) -> None:
    stream, times_s = nextstop.read_checkins(data)[: WARM_UP + TIMED + 4096], {}
    config = nextstop.load_config(settings={"holdout": 0, "replay.early_updates": 0})  # RLlib has no such schedule
    with tempfile.TemporaryDirectory() as out:
        nextstop_rllib.train(stream, out, config, progress=lambda at: times_s.update({at: time.perf_counter()}))
    figures = {"check-ins a second": rate(times_s)}
    if hasattr(nextstop_rllib, "NextstopConfig"):  # `stock_dqn` is written for this version
        figures["times stock DQN"] = rate(times_s) / rate(dict(on_stock_dqn(stream, config)))
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
