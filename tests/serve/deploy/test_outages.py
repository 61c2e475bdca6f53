"""`nextstop serve` when Ray or Serve breaks under it."""

import contextlib
import http.client
import json
import shutil

import httpx
import pytest
import ray

from nextstop.cluster.session import ray_session
from nextstop_serve.state.store import Store
from real_service import processes, serving
from stalling import stalled_uploads

pytestmark = pytest.mark.long


def assert_it_ends_cleanly(server, cause):
    assert (server.watch(timeout_s=240).process.returncode, server.survivors()) == (2, [])
    assert cause in server.stderr.splitlines()[-1]
    assert "Traceback" not in server.stderr
    Store(server.folder / "live").close()  # which refuses a locked state


def is_healthy(client):
    try:
        return client.get("/healthz").is_success
    except httpx.TransportError:
        return False


def test_it_ends_with_the_cause_when_the_gcs_dies(saved_run, tmp_path):
    with serving(saved_run, tmp_path) as (server, _):
        processes(server, "gcs/gcs_server ")[0].kill()
        assert_it_ends_cleanly(server, "(GCS) has died")


def test_it_outlives_its_controller_proxy_and_replica_but_not_the_raylet(saved_run, tmp_path):
    with serving(saved_run, tmp_path) as (server, client):
        for title in "ServeController", "HAProxyManager", "haproxy.cfg", "ray::ProxyActor":
            (victim := processes(server, title)[-1]).kill()
            victim.wait(30)
            assert server.watch(until=lambda: is_healthy(client)).process.poll() is None, server.stderr

        (replica,) = processes(server, "nextstop:Api")
        with stalled_uploads(client, 1) as (upload,):
            assert client.get("/healthz").is_success  # by now the upload is in the replica
            replica.suspend()
            read = client.get("/v1/status")
            replica.kill()
            # HAProxy hangs up instead, if its connection to the replica had been used before. Either way nobody waits.
            with http.client.HTTPResponse(upload) as write, contextlib.suppress(http.client.RemoteDisconnected):
                write.begin()
                assert (write.status, list(json.load(write))) == (500, ["detail"])
        assert (read.status_code, read.headers["retry-after"]) == (503, "1")
        assert "not done within" in read.json()["detail"]
        assert server.watch(until=lambda: is_healthy(client)).process.poll() is None, server.stderr

        processes(server, "raylet/raylet ")[0].kill()
        assert_it_ends_cleanly(server, "raylet on this machine has died")


def test_it_ends_with_the_cause_when_the_graph_actor_cannot_start_again(saved_run, tmp_path):
    with serving(shutil.copytree(saved_run, tmp_path / "gone"), tmp_path) as (server, _):
        shutil.rmtree(tmp_path / "gone")
        processes(server, "GraphActor")[0].kill()
        assert_it_ends_cleanly(server, str(tmp_path / "gone"))


def test_on_a_cluster_whose_controller_is_gone_for_good_it_frees_the_state_and_the_port(saved_run, tmp_path):
    with (
        ray_session(cpus=3),
        serving(saved_run, tmp_path, "--address", ray.get_runtime_context().gcs_address) as (server, client),
    ):
        ray.kill(ray.get_actor("SERVE_CONTROLLER_ACTOR", namespace="serve"))
        assert_it_ends_cleanly(server, "controller has ended")
        with pytest.raises(httpx.TransportError):
            client.get("/healthz")
