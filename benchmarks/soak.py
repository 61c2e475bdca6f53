"""Memory and latency of `nextstop serve`, minute by minute, under steady reads, writes, erasures and two switches.

Usage: python benchmarks/soak.py RUN DATA [MINUTES]

RUN was trained on DATA, whose check-ins are sent again, round and round, each round later in time than the last.
"""

import asyncio
import itertools
import random
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import aiohttp
import measuring
import numpy as np
import psutil

from nextstop import Checkins, read_checkins

READS_A_SECOND, WRITES_A_SECOND, BATCH = 40, 10, 25


def rows(stream: Checkins) -> Iterator[dict]:
    span_s = np.ptp(stream.times_s) + 86_400
    for round_ in itertools.count(1):
        for each in stream:
            yield {"user_id": each.user_id, "poi_id": each.place.poi_id, "timestamp": each.time_s + round_ * span_s} | {
                name: getattr(each.place, name) for name in ("latitude", "longitude", "category")
            }


async def soak(url: str, server: psutil.Process, run: Path, stream: Checkins, minutes: int) -> None:
    users, waiting, times_ms = stream.table["user_id"].unique().to_pylist(), rows(stream), defaultdict(list)
    choose = random.Random(0).choice

    async def send(kind: str, method: str, path: str, body: dict | None = None) -> None:
        start = time.perf_counter()
        async with session.request(method, url + path, json=body) as answer:
            await answer.read()
        times_ms[kind if answer.ok else "failed"].append(1000 * (time.perf_counter() - start))

    async def steadily(a_second: float, request: Callable[[], tuple]) -> None:
        """On a fixed schedule, so that a slow answer does not hold back the requests after it."""
        start = time.perf_counter()
        for number in range(int(60 * minutes * a_second)):
            await asyncio.sleep(start + (number + 0.5) / a_second - time.perf_counter())
            tasks.create_task(send(*request()))

    async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as tasks:
        for a_second, request in [
            (READS_A_SECOND, lambda: ("read", "GET", f"/v1/recommendations?user_id={choose(users)}")),
            (
                WRITES_A_SECOND,
                lambda: ("write", "POST", "/v1/checkins", {"checkins": [*itertools.islice(waiting, BATCH)]}),
            ),
            (1 / 60, lambda: ("erase", "DELETE", f"/v1/users/{choose(users)}")),
            (1 / (30 * minutes), lambda: ("switch", "PUT", "/v1/model", {"run": str(run)})),
        ]:
            tasks.create_task(steadily(a_second, request))
        for minute in range(1, minutes + 1):
            await asyncio.sleep(60)
            seen = {kind: np.percentile(times_ms.pop(kind), [50, 99]) for kind in sorted(times_ms)}
            gb = await asyncio.to_thread(measuring.memory_gb, server)
            shown = (f"{kind} {p50:.0f}/{p99:.0f}" for kind, (p50, p99) in seen.items())
            print(f"Minute {minute}: {gb:.2f} GB; p50/p99 in ms:", ", ".join(shown), flush=True)
        async with session.get(f"{url}/v1/status") as answer:
            print({key: value for key, value in (await answer.json()).items() if key != "accuracy_curve"})


def main(run: str, data: str, minutes: str = "20") -> None:
    with (
        tempfile.TemporaryDirectory(dir=".", prefix="benchmark-") as state,  # on a real disk, which /tmp may not be
        measuring.serving(run, Path(state)) as (client, server),
    ):
        asyncio.run(soak(str(client.base_url), server, Path(run).resolve(), read_checkins(data), int(minutes)))


if __name__ == "__main__":
    main(*sys.argv[1:])
