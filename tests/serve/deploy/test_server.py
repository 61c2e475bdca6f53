"""`nextstop serve` as a user runs it, on Ray Serve."""

import asyncio
import contextlib
import re
import select
import signal
import threading
from collections import Counter
from pathlib import Path

import aiohttp
import grpc
import httpx
import pytest
import yaml

from nextstop_serve.http.admission import MAX_WRITES
from ports import free_port
from real_service import KEY, kill_9, processes, serving
from service import row
from stalling import stalled_uploads
from waiting import wait_for
from watching import Watched


class Traffic(threading.Thread):
    """Writes check-ins one after another, each by a new user, and notes those that were acknowledged."""

    def __init__(self, client):
        super().__init__(daemon=True)
        self.client, self.acknowledged, self.stopped = client, [], threading.Event()

    def run(self):
        for number in range(100_000):
            if self.stopped.wait(0.02):
                return
            with contextlib.suppress(httpx.TransportError):
                if self.client.try_check_in(row(f"secret-{number}", minute=number)).is_success:
                    self.acknowledged.append(f"secret-{number}")

    def wait_for_more(self, count=20):
        wanted = len(self.acknowledged) + count
        wait_for(lambda: len(self.acknowledged) >= wanted, 120)


@pytest.fixture(scope="module")
def after_the_kills(saved_run, tmp_path_factory):
    """A second server, started after each kind of process and then all of the first were killed under load."""
    folder = tmp_path_factory.mktemp("serve")
    with serving(saved_run, folder, "--replicas", 2) as (server, client):
        client.delete("/v1/users/user-3").raise_for_status()
        (traffic := Traffic(client)).start()
        for title in "nextstop:Api", "LearnerActor", "GraphActor", "nextstop:Keeper":
            traffic.wait_for_more()
            victim = processes(server, title)[0]
            victim.kill()
            victim.wait(30)
        traffic.wait_for_more(100)
        assert client.status()["live_accuracy"]["scored"]
        for _ in range(4):  # the replicas have followed the new graph actor
            assert client.get(f"/v1/users/{traffic.acknowledged[-1]}").status_code == 200
        kill_9(server)
        traffic.stopped.set()
        traffic.join()
    with serving(saved_run, folder) as (server, client):
        yield server, client, traffic.acknowledged


def test_every_acknowledged_check_in_and_erasure_survives_kill_9(after_the_kills):
    _, client, acknowledged = after_the_kills
    known = client.get("/v1/users?prefix=secret-&limit=1000").json()["users"]
    assert len(acknowledged) >= 60
    assert set(acknowledged) <= set(known)
    assert client.status()["live_checkins"] == len(known)
    assert client.get("/v1/users/user-3").status_code == 404


def test_the_key_and_the_limits_hold_behind_haproxy(after_the_kills):
    _, client, _ = after_the_kills
    assert client.get("/v1/status", headers={"Authorization": ""}).status_code == 401
    assert client.post("/v1/checkins", content=b" " * 3_000_000).status_code == 413
    assert client.try_check_in(row("secret-bad", "secret-place")).json()["row"] == 0
    assert client.recommended("secret-0", near="45.123456,9.4")
    assert client.get("/page/index.html").is_success


def test_overload_gets_503_not_an_endless_queue(after_the_kills):
    server, client, _ = after_the_kills
    (graph,) = processes(server, "GraphActor")

    async def burst():
        async def get():
            async with session.get(f"{client.base_url}/v1/status") as answer:
                if answer.status == 503:
                    graph.resume()
                    assert (answer.headers["Retry-After"], list(await answer.json())) == ("1", ["detail"])
                return answer.status

        async with aiohttp.ClientSession(headers=client.headers, connector=aiohttp.TCPConnector(limit=0)) as session:
            return Counter(await asyncio.gather(*(get() for _ in range(800))))

    graph.suspend()  # so that the queue fills, however fast the machine
    try:
        statuses = asyncio.run(burst())
    finally:
        graph.resume()
    assert set(statuses) == {200, 503}
    assert statuses[200] >= 256


def test_stalled_uploads_leave_room_for_reads_and_writes(after_the_kills):
    _, client, _ = after_the_kills
    with stalled_uploads(client, 100) as uploads:
        assert client.get("/healthz").is_success
        assert client.recommended("secret-0")
        assert client.delete("/v1/users/secret-nobody").is_success
        assert not select.select(uploads, [], [], 0)[0]  # the reads did not wait for their deadline
        with stalled_uploads(client, MAX_WRITES):
            assert client.get("/healthz").is_success
            assert client.recommended("secret-0")


def test_the_only_ports_beyond_loopback_are_the_replicas_and_haproxys_metrics_and_they_need_rays_token(after_the_kills):
    server, _, _ = after_the_kills
    sockets = [(each, held) for each in server.process.children(recursive=True) for held in each.net_connections()]
    wide = [(each, held) for each, held in sockets if held.laddr.ip in ("::", "0.0.0.0")]
    assert server.outside() <= {"::", "0.0.0.0"}
    (manager,) = processes(server, "HAProxyManager")
    assert {each for each, _ in wide} == {manager, *processes(server, "ServeReplica")}
    for each, held in wide:
        if each == manager:
            assert httpx.get(f"http://127.0.0.1:{held.laddr.port}/metrics", trust_env=False).status_code == 401
            continue
        with grpc.insecure_channel(f"127.0.0.1:{held.laddr.port}") as channel, pytest.raises(grpc.RpcError) as refusal:
            channel.unary_unary("/ray.serve.ASGIService/HandleRequest")(b"", timeout=20)
        assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_the_ports_behind_haproxy_need_the_key_too(after_the_kills):
    server, _, _ = after_the_kills
    held = (
        each for process in processes(server, "nextstop:Api", "ray::ProxyActor") for each in process.net_connections()
    )
    statuses = []
    for port in {each.laddr.port for each in held if each.status == "LISTEN" and each.laddr.ip == "127.0.0.1"}:
        with contextlib.suppress(httpx.TransportError):  # Ray's own, which speak gRPC
            statuses.append(httpx.get(f"http://127.0.0.1:{port}/v1/status", trust_env=False).status_code)
    assert statuses == [401, 401]


def test_haproxy_keeps_its_files_private_has_no_log_and_takes_a_long_url(after_the_kills):
    server, client, _ = after_the_kills
    folder = Path(processes(server, "haproxy.cfg")[-1].cmdline()[3]).parent
    assert folder.parent.stat().st_mode & 0o077 == 0
    assert not re.search(r"^ *log ", (folder / "haproxy.cfg").read_text(), re.MULTILINE)
    assert client.recommended("secret-0", among=["place-1", *(f"{n:040}" for n in range(999))]) == ["place-1"]


def test_a_second_server_is_refused_the_same_state(after_the_kills, saved_run, tmp_path):
    second = Watched(
        tmp_path, "serve", saved_run, "--state", after_the_kills[0].folder / "live", "--port", free_port()
    ).watch()
    assert "Another server" in second.stderr
    assert second.process.returncode == 2


def test_ctrl_c_stops_it_cleanly_and_no_log_holds_an_id_or_position(after_the_kills):
    server, _, _ = after_the_kills
    server.process.send_signal(signal.SIGINT)
    assert server.watch().process.returncode == 0
    assert (server.survivors(), server.stderr) == ([], "")
    assert (server.folder / "live" / "snapshot" / "model").is_dir()
    logs = "".join(path.read_text() for path in (server.folder / "live").rglob("*.log"))
    assert "Keeper" in logs
    assert not [text for text in ("secret-", "user-3", "45.123456", KEY) if text in logs]


def test_the_cluster_config_builds_the_same_application():
    from ray.serve.schema import ServeDeploySchema

    from nextstop_serve.deploy.modes import PYTHON_PROXY
    from nextstop_serve.deployments import Arguments, build

    config = ServeDeploySchema(**yaml.safe_load((Path(__file__).parents[3] / "serve" / "config.yaml").read_text()))
    (application,) = config.applications
    assert application.import_path == f"{build.__module__}:{build.__name__}"
    api = build(Arguments(**application.args))._bound_deployment
    assert api.num_replicas == 2
    assert "node:__internal_head__" in api.init_args[0]._bound_deployment.ray_actor_options["resources"]
    assert config.http_options.host == "127.0.0.1"
    assert config.controller_options.runtime_env == {"env_vars": PYTHON_PROXY}
