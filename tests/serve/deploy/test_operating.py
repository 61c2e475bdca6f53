"""A week of operation on real check-ins, with the real commands and two replicas, under steady reads and writes."""

import itertools
import json
import subprocess
import sys
import threading
import time

import pandas as pd
import pyarrow.parquet as pq
import pytest

from nextstop import read_checkins
from real_service import kill_9, serving
from service import rows_of

pytestmark = pytest.mark.long


class Steady(threading.Thread):
    """Repeats a step until it is stopped. An error, such as a failed request, ends it and is kept."""

    def __init__(self, step):
        super().__init__(daemon=True)
        self.step, self.steps, self.error, self.stopped = step, 0, None, threading.Event()
        self.start()

    def run(self):
        try:
            while not self.stopped.wait(0.05):
                self.step()
                self.steps += 1
        except Exception as error:
            self.error = error

    def go_on(self, steps=20):
        wanted = self.steps + steps
        while self.steps < wanted and self.is_alive():
            time.sleep(0.05)
        assert self.error is None


def test_serve_erase_retrain_switch_roll_back_crash_and_restore(real_data, tmp_path):
    def nextstop(*arguments):
        command = [sys.executable, "-m", "nextstop_cli", *arguments]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    stream = read_checkins(real_data / "foursquare-nyc" / "checkins.csv.gz")
    pq.write_table(stream[:6000].table, tmp_path / "old.parquet")
    nextstop("train", "old.parquet", "--out", "a")
    first, later = rows_of(stream[6000:7000]), rows_of(stream[7000:20_000])
    table = stream[:7000].table.to_pandas()
    closed = table["poi_id"].mode()[0]
    regular = table.loc[table["poi_id"] == closed, "user_id"].mode()[0]
    erased = table.loc[table["user_id"] != regular, "user_id"][5000:].mode()[0]
    waiting = (each for each in later if each["user_id"] != erased)
    acknowledged, answers, sending = [], itertools.count(), threading.Lock()

    def write():
        with sending:
            each = next(waiting)
            assert client.check_in(each).json()["accepted"] == 1
            acknowledged.append(each)

    def read():
        assert closed not in client.recommended(regular, k=50)
        next(answers)
        assert client.get(f"/v1/users/{erased}").status_code == 404

    def check(run):
        for each in steady:
            each.go_on()
        with sending:
            assert client.status()["live_checkins"] == len(acknowledged)
            assert client.get(f"/v1/users/{regular}").json()["checkins"][-1]["poi_id"] == earliest
            mine = [each for each in acknowledged if each["user_id"] == acknowledged[-1]["user_id"]]
            before = (table["user_id"][:6000] == mine[0]["user_id"]).sum()
            assert len(client.get(f"/v1/users/{mine[0]['user_id']}").json()["checkins"]) == before + len(mine)
        for _ in range(6):
            assert client.get(f"/v1/recommendations?user_id={regular}").json()["model_version"].startswith(f"{run}+")

    with serving("a", tmp_path, "--replicas", 2) as (server, client):
        client.check_in(*first)
        assert closed in client.recommended(regular, k=50)
        earliest = client.get(f"/v1/users/{regular}").json()["checkins"][-1]["poi_id"]
        client.put(f"/v1/places/{closed}", json={"closed": True}).raise_for_status()
        nextstop("backup", "--state", "live", "--out", "backup")
        steady = [Steady(write)]
        with sending:
            acknowledged[:0] = [each for each in first if each["user_id"] != erased]
        assert client.delete(f"/v1/users/{erased}").json()["known_user"]
        steady.append(Steady(read))
        check("a")

        nextstop("export", "--state", "live", "--out", "live.csv")
        exported = pd.read_csv(tmp_path / "live.csv", dtype=str)
        assert exported["user_id"].tolist() == [each["user_id"] for each in acknowledged[: len(exported)]]
        assert 900 < len(exported) < len(acknowledged)
        nextstop("train", "old.parquet", "--state", "live", "--out", "b")
        nextstop("forget", "a", "--state", "live")
        for run in "ab":
            assert erased not in json.loads((tmp_path / run / "model" / "graph.json").read_bytes())["users"]
        for run in "b", "a", "b", "a":
            client.switch(run).raise_for_status()
            check(run)
        client.switch("b").raise_for_status()
        check("b")

        steady[1].stopped.set()
        steady[1].join()
        metrics = client.metrics()
        assert metrics["nextstop_replicas",] == 2
        assert metrics["nextstop_requests_total", "GET", "/v1/recommendations", "200"] == 1 + 6 * 6 + next(answers)
        assert [each.error for each in steady] == [None, None]
        kill_9(server)
        steady[0].join()

    with serving("a", tmp_path) as (server, client):
        assert client.status()["live_checkins"] - len(acknowledged) in (0, 1)  # one may have lost only its answer
        assert client.status()["model_version"].startswith("b+")
        assert "switched from a to" in server.stderr
        read()

    nextstop("restore", "backup", "--state", "live")
    with serving("a", tmp_path) as (server, client):
        assert client.status()["live_checkins"] == sum(each["user_id"] != erased for each in first)
        read()
