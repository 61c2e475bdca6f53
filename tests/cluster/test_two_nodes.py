"""Training and serving on the two nodes that a real `ray up` starts. The tests share them, and run in this order."""

import contextlib
import json
import os
import shlex

import httpx
import numpy as np
import psutil
import pytest

from launching import launched
from machines import CHECKOUT, what_is_missing
from nextstop.checkins.synthetic import synthetic_city
from service import Client, row
from waiting import wait_for

pytestmark = pytest.mark.long

KEY = "a long secret"
SERVE = "nextstop serve runs/city --state live --address auto"
# Another application arrives while the service has Serve, and then the service stops.
NEIGHBOUR = """
from pathlib import Path
from nextstop_serve.deploy.server import _cluster_session

with _cluster_session("auto", "127.0.0.1", 8000, Path("/tmp")):
    from ray import serve

    neighbour = serve.deployment(lambda: "still here", name="neighbour")
    serve.run(neighbour.bind(), name="neighbour", route_prefix="/neighbour")
"""
# Each learner takes so many CPUs that no node has room for both.
TWO_LEARNERS = """
import nextstop_rllib, ray

with nextstop_rllib.ray_session("auto"):
    config = nextstop_rllib.NextstopConfig().checkins("checkins.csv").settings({"block": 100})
    algorithm = config.env_runners(num_env_runners=0).learners(num_learners=2, num_cpus_per_learner=2).build_algo()
    algorithm.train()
    for result in algorithm.learner_group.foreach_learner(lambda _: ray.util.get_node_ip_address()):
        print("learner on", result.get())
"""


@pytest.fixture(scope="module")
def cluster():
    if missing := what_is_missing():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"a cluster on this machine needs {missing}")
    with launched() as running:
        yield running


@pytest.fixture(scope="module")
def trained(cluster):
    """The titles of the processes that each node ran meanwhile."""
    synthetic_city(users=30, places=80, days=14)[:400].to_csv(cluster.laptop.home / "checkins.csv", index=False)
    cluster.laptop.run(cluster.ray("rsync-up", "~/checkins.csv '~/checkins.csv'"))
    train = "nextstop train checkins.csv --out runs/city --set block=100 --address auto"
    seen = {cluster.head: set(), cluster.worker: set()}

    def has_ended():
        for node, titles in seen.items():
            titles.update(node.titles())
        return process.poll() is not None

    process = cluster.laptop.start(cluster.ray("exec", shlex.quote(train)))
    wait_for(has_ended, 240, context=process.output.read_text)
    assert process.returncode == 0, process.output.read_text()
    return seen


@contextlib.contextmanager
def serving(cluster, hang_up=False):
    """Gives a client on the laptop, through the tunnel. At the end Ctrl-C is typed there, or else its ssh is ended."""
    command = shlex.quote(f"NEXTSTOP_API_KEY={shlex.quote(KEY)} {SERVE}")
    keyboard, terminal = os.openpty()
    process = cluster.laptop.start(cluster.ray("exec", f"--port-forward 8000 {command}"), stdin=terminal)
    output = process.output.read_text
    try:
        wait_for(lambda: "Serving" in output() or process.poll() is not None, 240, context=output)
        assert "Serving" in output(), output()
        with client_on(cluster.laptop) as client:
            yield client
    finally:
        if hang_up:
            for each in psutil.Process(process.pid).children(recursive=True):
                if each.name() == "ssh":
                    each.terminate()
        else:
            os.write(keyboard, b"\x03")
        process.wait(120)
        os.close(keyboard)
        os.close(terminal)
    assert hang_up or process.returncode == 0, output()
    wait_for(lambda: not any("nextstop serve" in title for title in cluster.head.titles()), seconds=90)


@contextlib.contextmanager
def client_on(machine):
    headers = {"Authorization": f"Bearer {KEY}"}
    with (
        machine.network(),
        Client(base_url="http://127.0.0.1:8000", headers=headers, timeout=60, trust_env=False) as it,
    ):
        yield it


def actors(titles, *names):
    """Those of the names that an actor among these processes has."""
    return {name for name in names for title in titles if title.startswith("ray::") and name in title}


def test_the_source_and_only_the_source_reaches_the_worker(cluster):
    def source(folder):
        return {path.relative_to(folder) for path in folder.glob("platform/**/*") if "__pycache__" not in path.parts}

    copy = cluster.worker.home / "nextstop"
    assert {path for path in source(CHECKOUT) if path.suffix == ".py"} <= source(copy)
    assert (copy / "platform/nextstop/tuning/studies/ablations.yaml").is_file()
    assert not [name for name in (".git", "tests", "runs", "platform/nextstop/__pycache__") if (copy / name).exists()]


def test_the_worker_installs_the_heads_versions(cluster):
    assert f"\nnumpy=={np.__version__}\n" in (cluster.worker.home / "nextstop/installed-with.txt").read_text()


def test_a_runner_on_the_worker_trains_a_run_on_the_head(cluster, trained):
    assert (actors(trained[cluster.head], "Runner"), actors(trained[cluster.worker], "Runner")) == (set(), {"Runner"})
    assert json.loads((cluster.head.home / "runs/city/metrics.json").read_text())["queries"] == 80
    assert not (cluster.worker.home / "runs").exists()


@pytest.mark.usefixtures("trained")
def test_a_replica_on_the_worker_answers_with_what_was_just_posted(cluster):
    parts = "Proxy", "Keeper", "GraphActor", "Api", "Learner", "Controller"
    with serving(cluster) as client:
        assert actors(cluster.worker.titles(), *parts) == {"Api", "Learner"}
        assert actors(cluster.head.titles(), *parts) == {"Proxy", "Keeper", "GraphActor", "Controller"}
        assert "kiosk" not in client.recommended("newcomer", k=100)
        client.check_in(row("newcomer", "kiosk", latitude=45.1, longitude=9.4))
        assert "kiosk" in client.recommended("newcomer", k=100)
        assert client.settled()["live_accuracy"]["scored"] == 1
        assert client.get("/v1/status", headers={"Authorization": ""}).status_code == 401
        with pytest.raises(httpx.ConnectError):
            client.get(f"http://{cluster.head.address}:8000/healthz")
    wait_for(lambda: not actors(cluster.head.titles() + cluster.worker.titles(), *parts), seconds=30)
    assert (cluster.head.home / "live/snapshot/model").is_dir()
    assert not (cluster.worker.home / "live").exists()


@pytest.mark.usefixtures("trained")
def test_it_comes_and_goes_beside_another_application_and_keeps_its_state(cluster):
    cluster.head.run(f"python -c {shlex.quote(NEIGHBOUR)}")
    assert "Share it with --host 127.0.0.1 --port 8000" in cluster.head.run(f"{SERVE} --port 8001", status=2)
    with serving(cluster, hang_up=True) as client:
        assert "already serves" in cluster.head.run(f"{SERVE} --state other", status=2)
        assert "kiosk" in client.recommended("newcomer", k=100)
    with client_on(cluster.head) as client:
        assert (client.get("/neighbour").text, client.get("/v1/status").status_code) == ("still here", 404)


def test_the_wrong_machine_or_token_gets_one_message(cluster):
    run = shlex.quote(str(CHECKOUT / "tests/formats/run-2-nextstop"))
    serve, head = f"nextstop serve {run} --state /tmp/live", cluster.head.address
    for machine, command, remedy in (
        (cluster.laptop, f"{serve} --address auto", "no Ray is running on this machine"),
        (cluster.laptop, f"RAY_ADDRESS={head}:6379 {serve}", "this machine is not one of its nodes"),
        (cluster.worker, f"{serve} --address auto", f"Run this on {head}"),
        (cluster.head, f"RAY_AUTH_TOKEN=stale {serve} --address auto", "ray get-auth-token"),
    ):
        (message,) = machine.run(command, status=2).splitlines()
        assert remedy in message


@pytest.mark.usefixtures("trained")
def test_a_wait_for_a_node_is_shown_and_then_learners_on_two_nodes_meet(cluster):
    training = cluster.head.start(f"python -c {shlex.quote(TWO_LEARNERS)}")
    wait_for(lambda: "Waiting for room for 1 of 2 CPU" in training.output.read_text(), 120, training.output.read_text)
    cluster.laptop.run(f"RAY_AUTH_MODE=token ray start --address {cluster.head.address}:6379 --num-cpus 2")
    wait_for(lambda: training.poll() is not None, 240, context=training.output.read_text)
    assert training.returncode == 0, training.output.read_text()
    assert all(f"learner on {node.address}" in training.output.read_text() for node in (cluster.laptop, cluster.worker))


def test_nothing_asked_for_an_address_beyond_the_cluster(cluster):
    assert [(machine.home / "outside.log").read_text() for machine in cluster] == ["", "", ""]
    cluster.head.run("""python -c 'import sys; sys.audit("socket.gethostbyname", "made-up")'""", status=1)
    assert (cluster.head.home / "outside.log").read_text() == "made-up\n"  # so the guard was in place
