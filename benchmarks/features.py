"""The time of every feature on a run: in Python, on the command line and over HTTP.

Usage: python benchmarks/features.py RUN OTHER_RUN. The service is switched to the second, which must differ from it.
"""

import contextlib
import itertools
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx
import measuring

from nextstop import Recommender

ASKED, SENT = 300, 20_000


@contextlib.contextmanager
def timed(name: str, count: int = 1) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds = (time.perf_counter() - start) / count
    print(f"  {name}: " + (f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"), flush=True)


def each(name: str, call: Callable[[dict], object], requests: list[dict]) -> list:
    call(requests[0])
    with timed(name, len(requests)):
        return list(map(call, requests))


def variants(visits: list[dict], among: list[str]) -> Iterator[tuple[str, list[dict]]]:
    def asking(options: Callable[[dict], dict]) -> list[dict]:
        return [{"user_id": visit["user_id"], "at": visit["timestamp"], **options(visit)} for visit in visits[:ASKED]]

    yield "recommend", asking(lambda visit: {})
    yield "near", asking(lambda visit: {"near": "{latitude},{longitude}".format(**visit)})
    yield "among 1,000", asking(lambda visit: {"among": among})
    yield "suggest", asking(lambda visit: {"suggest": True})


def feedback_on(answer: dict) -> dict:
    places = [place["poi_id"] for place in answer["recommendations"]]
    return {"list_id": answer["list_id"], "shown": places, "tapped": places[:1]}


def in_python(run: str) -> tuple[list[dict], list[str]]:
    """Return check-ins that the run's users might make next, and some public places."""
    with timed("load"):
        model = Recommender.load(run)
    graph, choose = model._agent.graph, random.Random(0)
    users, visits = list(graph.users.rows), []
    for number in range(SENT):
        user_id, place, *_ = choose.choice(graph.checkins_of(choose.choice(users)))
        visits.append({"user_id": user_id, "poi_id": place.poi_id, "timestamp": graph.time_s + number + 1})
        visits[-1] |= {"latitude": place.latitude, "longitude": place.longitude}
    public = [graph.places.ids[row] for row in graph.arrays.places["shared"].nonzero()[0][:1000]]
    for name, requests in variants(visits, public):
        answers = each(name, lambda request: model.recommend(**request), requests)
    each("feedback", lambda row: model.feedback(**row), list(map(feedback_on, answers)))
    each("suggest, after feedback", lambda request: model.recommend(**request), requests)
    each("similar", model.similar, public[:ASKED])
    each("check_in, with its learning", lambda visit: model.check_in(**visit), visits[:2048])
    with timed("erase"):
        model.erase(users[0])
    return visits, public


def command(name: str, *arguments: object) -> None:
    with timed(name):
        subprocess.run([sys.executable, "-m", "nextstop_cli", *map(str, arguments)], check=True, capture_output=True)


def wait_for_the_learner(client: httpx.Client) -> None:
    while client.get("/v1/status").json()["learner_lag"] > 100:
        time.sleep(0.5)


@contextlib.contextmanager
def under_traffic(name: str, client: httpx.Client, visits: list[dict]) -> Iterator[None]:
    """Time something while one client reads and another writes."""
    done, answers = threading.Event(), {"GET": [], "POST": []}

    def send(method: str, path: str, options: Callable[[dict], dict]) -> None:
        for visit in itertools.takewhile(lambda _: not done.wait(0.05), itertools.cycle(visits)):
            answers[method].append(client.request(method, path, **options(visit)))

    reads = "GET", "/v1/recommendations", lambda visit: {"params": {"user_id": visit["user_id"]}}
    writes = "POST", "/v1/checkins", lambda visit: {"json": {"checkins": [visit | {"timestamp": time.time()}]}}
    threads = [threading.Thread(target=send, args=kind) for kind in (reads, writes)]
    wait_for_the_learner(client)  # or an erasure would, which has to reach it too
    for thread in threads:
        thread.start()
    with timed(name):
        yield
    wait_for_the_learner(client)
    time.sleep(2)
    done.set()
    for thread, (method, some) in zip(threads, answers.items(), strict=True):
        thread.join()
        slowest_s, failed = max(one.elapsed.total_seconds() for one in some), sum(one.is_error for one in some)
        print(f"    meanwhile {len(some)} {method}s: {failed} failed, and the slowest took {slowest_s:.2f} s")


def over_http(client: httpx.Client, other_run: str, visits: list[dict], public: list[str]) -> None:
    def post(path: str, **body: object) -> dict:
        return client.post(path, json=body).raise_for_status().json()

    for name, requests in variants(visits, public):
        answers = each(
            name, lambda one: client.get("/v1/recommendations", params=one).raise_for_status().json(), requests
        )
    each("feedback", lambda row: post("/v1/feedback", feedback=[row]), list(map(feedback_on, answers)))
    each("similar", lambda poi_id: client.get(f"/v1/places/{poi_id}/similar").raise_for_status(), public[:ASKED])
    each("one check-in", lambda visit: post("/v1/checkins", checkins=[visit]), visits[:ASKED])
    each("1,000 check-ins", lambda at: post("/v1/checkins", checkins=visits[at : at + 1000]), range(0, SENT, 1000))
    with under_traffic("erase", client, visits):
        client.delete(f"/v1/users/{visits[0]['user_id']}").raise_for_status()
    with under_traffic("switch", client, visits):
        client.put("/v1/model", json={"run": other_run}).raise_for_status()


def main(run: str, other_run: str) -> None:
    print("Python")
    visits, public = in_python(run)
    with tempfile.TemporaryDirectory(dir=".", prefix="benchmark-") as scratch:  # on a real disk, which /tmp may not be
        state = Path(scratch, "state")
        print("HTTP")
        for name in "start", "restart":
            with contextlib.ExitStack() as stack:
                with timed(name):
                    client, _ = stack.enter_context(measuring.serving(run, state))
                if name == "start":
                    over_http(client, other_run, visits, public)
        print("Command line")
        command("recommend", "recommend", run, "--user", visits[1]["user_id"])
        command("similar", "similar", run, "--place", public[0])
        command("a campaign", "recommend", run, "--all-users", "--out", Path(scratch, "campaign.parquet"))
        command("export", "export", "--state", state, "--out", Path(scratch, "export.parquet"))


if __name__ == "__main__":
    main(*sys.argv[1:])
