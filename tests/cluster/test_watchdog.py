"""A program whose own Ray dies under it."""

import subprocess
import sys

import psutil
import pytest

PROGRAM = """
import contextlib, sys, time
import psutil, ray
from nextstop.cluster.session import ray_session
from nextstop.errors import NextstopError

victim, doing = sys.argv[1:]
try:
    with ray_session(cpus=1):
        waiting = ray.remote(lambda: time.sleep(600)).remote()
        time.sleep(2)  # for the worker to be noted
        processes = psutil.Process().children(recursive=True)
        print(*(each.pid for each in processes), flush=True)
        next(each for each in processes if each.name() == victim).kill()
        while doing == "nothing that can be interrupted":
            with contextlib.suppress(KeyboardInterrupt):
                time.sleep(600)
        while doing == "a put":
            ray.put(bytes(1 << 20))
        ray.get(waiting)
except NextstopError as error:
    sys.exit(f"Raised: {error}")
"""


def run(victim, doing):
    """The program's standard error, once it has failed, and its processes."""
    program = subprocess.run(
        [sys.executable, "-c", PROGRAM, victim, doing], capture_output=True, text=True, timeout=300
    )
    assert program.returncode != 0
    pids = set(map(int, program.stdout.split()))
    assert len(pids) > 3
    return program.stderr, pids


@pytest.mark.parametrize(
    ("victim", "doing", "message"),
    [
        ("raylet", "a get", "Raised: Ray's raylet on this machine has died"),
        pytest.param("gcs_server", "a get", "Raised: Ray's head process (GCS) has died", marks=pytest.mark.long),
        pytest.param("gcs_server", "nothing that can be interrupted", "Error: Ray's head", marks=pytest.mark.long),
    ],
)
def test_it_ends_with_the_cause_and_leaves_no_process(victim, doing, message):
    errors, pids = run(victim, doing)
    assert message in errors
    assert {each.info["status"] for each in psutil.process_iter(["status"]) if each.pid in pids} <= {"zombie"}


@pytest.mark.long
def test_the_cause_is_told_even_when_rays_core_ends_the_program():
    assert "raylet on this machine has died" in run("raylet", "a put")[0]
