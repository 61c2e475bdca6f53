"""The milliseconds of a request in process, for each way of asking that the installed version has.

Usage: python benchmarks/asking.py RUN DATA
"""

import json
import sys
import timeit

import torch

import nextstop

REQUESTS, BATCH = 2048, 256


def main(run: str, data: str) -> None:
    torch.set_num_threads(1)
    model, latest = nextstop.Recommender.load(run), list(nextstop.read_checkins(data)[-REQUESTS:])
    requests = [{"user_id": each.user_id, "at": latest[-1].time_s + 3600} for each in latest]
    ways = {"recommend, ms": lambda: [model.recommend(**each) for each in requests]}
    if hasattr(model, "recommend_many"):
        batches = [requests[at : at + BATCH] for at in range(0, REQUESTS, BATCH)]
        ways["each in recommend_many, ms"] = lambda: list(map(model.recommend_many, batches))
    print(
        json.dumps({name: 1000 * min(timeit.repeat(way, number=1, repeat=3)) / REQUESTS for name, way in ways.items()})
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
