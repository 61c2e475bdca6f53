"""What a GPU gains: each preset's learner and embeddings, and Geo-ALM, on one core and on the GPU of one machine.

Usage: python benchmarks/gpu.py. The city is synthetic.
"""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch

from nextstop import Checkins, Config, load_config, read_checkins
from nextstop.checkins.synthetic import synthetic_city
from nextstop.discovery.geo_alm.game import fit_geo_alm
from nextstop.discovery.pairs import Pairs
from nextstop.discovery.visit_history import VisitHistory
from nextstop.learning import Agent, EmbeddingTrainer, GraphReplica, new_policy
from nextstop.numerics.determinism import one_thread

DEVICES = "cpu", "cuda"
CHECKINS = {"nextstop": 8192, "large": 16_384, "drpr": 1024, "rirl": 1024}


def timed(call: Callable[..., Any], seconds: Counter[str], name: str) -> Callable[..., Any]:
    def timing(*arguments: Any) -> Any:
        start, result = time.perf_counter(), call(*arguments)
        torch.cuda.synchronize()
        seconds[name] += time.perf_counter() - start
        return result

    return timing


def parts(stream: Checkins, config: Config, device: str) -> Counter[str]:
    agent, seconds = Agent(EmbeddingTrainer(config, device=device), new_policy(config).to(device), {}, "", 0), Counter()
    agent.trainer.update = timed(agent.trainer.update, seconds, "learner")
    agent.replica.next_update = timed(agent.replica.next_update, seconds, "embeddings")
    for _ in agent.run(stream):
        pass
    return seconds


def show(name: str, on_cpu: float, on_gpu: float) -> None:
    print(
        f"{name}: {on_cpu:.2f} s on a core, {on_gpu:.2f} s on the GPU: {on_cpu / on_gpu:.2f} times as fast", flush=True
    )


def main() -> None:
    print(torch.cuda.get_device_name())
    stream = read_checkins(synthetic_city(users=2000, places=5000, days=21))
    for preset, length in CHECKINS.items():
        config = load_config(preset, settings={"discovery.enabled": False})
        parts(stream[: config.block], config, "cuda")  # to warm up
        on_cpu, on_gpu = (parts(stream[:length], config, device) for device in DEVICES)
        for part in ["learner", "embeddings"][: 1 + config.representation.enabled]:
            show(f"{preset}, {part}", on_cpu[part], on_gpu[part])
    replica, config = GraphReplica(Config()), Config()
    for checkin in stream:
        replica.apply(checkin)
    history = VisitHistory.of(replica.graph)
    pairs = Pairs(history.capped(), history.records["point"])
    within = config.geo_alm.model_copy(update=config.discovery.model_dump(include={"dimensions", "epochs"}))
    fit_geo_alm(pairs, within, 0, "cuda")
    for name, settings in ("Geo-ALM within discovery", within), ("Geo-ALM in full", config.geo_alm):
        seconds = Counter[str]()
        for device in DEVICES:
            timed(fit_geo_alm, seconds, device)(pairs, settings, 0, device)
        show(f"{name}, {pairs.visits.nnz:,} pairs", *seconds.values())


if __name__ == "__main__":
    with one_thread():
        main()
