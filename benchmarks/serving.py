"""`nextstop serve` with one replica, under wrk, and then given check-ins. Its clients share the machine with it.

Usage: python benchmarks/serving.py RUN DATA
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

import httpx
import measuring

import nextstop

ROUNDS, SECONDS, SENT, BATCH = 3, 5, 30_000, 1000


def wrk(client: httpx.Client, script: Path, clients: int) -> tuple[float, float]:
    """Return the requests a second, and their median milliseconds."""
    command = ["wrk", "-t1", f"-c{clients}", f"-d{SECONDS}", "--latency", "-s", script, str(client.base_url)]
    said = subprocess.check_output(command, text=True)
    assert not re.search("Non-2xx|Socket errors", said), said
    median, unit = re.findall(r"50% +([\d.]+)(us|ms)", said)[0]
    return float(re.findall(r"Requests/sec: +([\d.]+)", said)[0]), float(median) / (1000 if unit == "us" else 1)


def reading(client: httpx.Client, users: list[str], script: Path) -> dict[str, float]:
    listed = ", ".join(f'"{quote(user, safe="")}"' for user in users)
    script.write_text(
        f"users = {{{listed}}}\n"
        'request = function() return wrk.format(nil, "/v1/recommendations?user_id=" .. users[math.random(#users)]) end'
    )
    wrk(client, script, 32)  # to warm up
    return {
        "requests a second, 32 clients": statistics.median(wrk(client, script, 32)[0] for _ in range(ROUNDS)),
        "p50 of one client, ms": statistics.median(wrk(client, script, 1)[1] for _ in range(ROUNDS)),
    }


def writing(client: httpx.Client, checkins: nextstop.Checkins) -> dict[str, float]:
    """The check-ins come again, some weeks after their last."""
    later_s = checkins.times_s + 604_800 * (1 + (checkins.times_s[-1] - checkins.times_s[0]) // 604_800)
    table = checkins.table.drop_columns("utc_offset_s").to_pandas().assign(timestamp=later_s).dropna(axis=1, how="all")
    bodies = [table[at : at + BATCH].to_json(orient="records") for at in range(0, len(table), BATCH)]
    start, headers = time.perf_counter(), {"Content-Type": "application/json"}
    for body in bodies:
        client.post("/v1/checkins", content=f'{{"checkins": {body}}}', headers=headers).raise_for_status()
    stored_s = time.perf_counter() - start
    while (status := client.get("/v1/status").json())["learner_lag"]:
        time.sleep(0.1)
    learned_s = time.perf_counter() - start
    assert status["live_accuracy"]["scored"] == status["live_checkins"] == len(table)
    return {"durable check-ins a second": len(table) / stored_s, "the live learner's": len(table) / learned_s}


def main(run: str, data: str) -> None:
    latest = nextstop.read_checkins(data)[-SENT:]
    # The state goes on a real disk, which /tmp may not be.
    with (
        tempfile.TemporaryDirectory(dir=".", prefix="benchmark-") as scratch,
        measuring.serving(run, Path(scratch)) as (client, _),
    ):
        figures = reading(client, latest[-2000:].table["user_id"].to_pylist(), Path(scratch, "users.lua"))
        print(json.dumps(figures | writing(client, latest)))


if __name__ == "__main__":
    main(*sys.argv[1:])
