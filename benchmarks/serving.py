"""The service beside an empty Serve application with the same settings, and the library beside both.

Usage: python benchmarks/serving.py DATA

It trains on the first four fifths of DATA, and sends the last fifth through the service.
"""

import asyncio
import itertools
import socket
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import aiohttp
import httpx
import numpy as np

import nextstop
from nextstop.evaluation import first_held_out
from nextstop.learning import Agent
from nextstop.numerics.determinism import one_thread
from nextstop_serve.deploy.server import logging_config, serve_session

CLIENTS, SECONDS, ROUNDS, BATCH = 32, 8, 5, 1000


def train(checkins: nextstop.Checkins, run: Path) -> float:
    """Save the run at the cut, then go on unbroken, as `train` does. Return its acc@1 on the rest."""
    agent, cut, hits = Agent.untrained(nextstop.Config()), first_held_out(len(checkins), 0.2), 0
    with one_thread():
        for _ in agent.run(checkins[:cut]):
            pass
        agent.replica.refit(now=True)
        nextstop.Recommender(agent).save(run)
        for block, experience in agent.run(checkins[cut:]):
            hits += np.sum(experience.ranking[:, 0] == [agent.graph.places.find(c.place.poi_id) for c in block])
    return hits / (len(checkins) - cut)


def in_process(run: Path, users: list[str]) -> None:
    model, times_s = nextstop.Recommender.load(run), []
    for user in itertools.islice(itertools.cycle(users), 5000):
        start = time.perf_counter()
        model.recommend(user)
        times_s.append(time.perf_counter() - start)
    print("Recommender.recommend: p50 {:.2f} ms, p99 {:.2f} ms".format(*np.percentile(times_s, [50, 99]) * 1000))


async def load(address: str, users: Iterator[str], seconds: float) -> list[float]:
    times_s, end = [], time.perf_counter() + seconds

    async def client(session: aiohttp.ClientSession) -> None:
        while (start := time.perf_counter()) < end:
            async with session.get(f"{address}/v1/recommendations", params={"user_id": next(users)}) as answer:
                await answer.read()
            times_s.append(time.perf_counter() - start)

    async with aiohttp.ClientSession(raise_for_status=True) as session:
        await asyncio.gather(*(client(session) for _ in range(CLIENTS)))
    return times_s


def throughput(name: str, address: str, users: list[str]) -> float:
    asyncio.run(load(address, itertools.cycle(users), 3))  # to warm up
    times_s = asyncio.run(load(address, itertools.cycle(users), SECONDS))
    p50, p99 = np.percentile(times_s, [50, 99]) * 1000
    print(f"{name}: {len(times_s) / SECONDS:.0f} requests/s, p50 {p50:.0f} ms, p99 {p99:.0f} ms", flush=True)
    return len(times_s) / SECONDS


def send(address: str, checkins: nextstop.Checkins) -> float:
    """Post the check-ins in batches, and return the service's own acc@1 on them."""
    table = checkins.table.drop_columns("utc_offset_s").to_pandas().assign(timestamp=checkins.times_s)
    bodies = [table[at : at + BATCH].to_json(orient="records") for at in range(0, len(table), BATCH)]
    with httpx.Client(base_url=address, headers={"Content-Type": "application/json"}, timeout=60) as client:
        start = time.perf_counter()
        for body in bodies:
            client.post("/v1/checkins", content=f'{{"checkins": {body}}}').raise_for_status()
        print(f"Batches of {BATCH}: {len(table) / (time.perf_counter() - start):.0f} check-ins/s, on disk")
        while (status := client.get("/v1/status").json())["learner_lag"]:
            time.sleep(0.5)
        learned_s = time.perf_counter() - start
    print(f"The learner: {len(table) / learned_s:.0f} check-ins/s, ending at {status['model_version']}")
    assert status["live_accuracy"]["scored"] == status["live_checkins"] == len(table)
    return status["live_accuracy"]["acc@1"]


def main(data: str, folder: Path) -> None:
    checkins, run, state = nextstop.read_checkins(data), folder / "run", folder / "state"
    unbroken = train(checkins, run)
    rest = checkins[first_held_out(len(checkins), 0.2) :]
    users = rest.table["user_id"].to_pylist()
    in_process(run, users)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, ratios = f"http://127.0.0.1:{port}", []
    with serve_session("127.0.0.1", port, folder, cpus=3):
        from ray import serve

        from nextstop_serve.deployments import REPLICA_OPTIONS, Arguments, build

        @serve.deployment(**REPLICA_OPTIONS)
        class Empty:
            async def __call__(self) -> str:
                return "ok"

        for _ in range(ROUNDS):  # in turns, and never both at once
            serve.run(Empty.bind(), logging_config=logging_config(folder))
            empty = throughput("Empty application", address, users)
            serve.run(build(Arguments(run=run, state=state)), logging_config=logging_config(folder))
            ratios.append(throughput("Nextstop", address, users) / empty)
        print(f"Nextstop / empty: {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")
        print(f"acc@1 on the last fifth: {send(address, rest):.4f} live, {unbroken:.4f} in unbroken training")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".", prefix="benchmark-") as scratch:  # on a real disk, which /tmp may not be
        main(sys.argv[1], Path(scratch))
