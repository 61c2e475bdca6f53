"""Switching to another run, and back."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from builders import FORMATS
from nextstop import Recommender
from nextstop.graph import snapshot
from nextstop_serve.online import handover, lineup, replica
from nextstop_serve.refusal import unavailable
from service import now_row, row, service

ROWS = [row(f"user-{n % 7}", f"stop-{n % 11}", n, latitude=45.1, longitude=9.4) for n in range(40)]


@pytest.fixture(scope="module")
def later_run(saved_run, tmp_path_factory):
    """It has the first half of ROWS."""
    model = Recommender.load(saved_run)
    for each in ROWS[:20]:
        model.check_in(**each)
    model._agent.name = "later"
    model.save(folder := tmp_path_factory.mktemp("runs") / "later")
    return folder


def windows(client):
    graph = client.call(client.replica.current()).graph
    return {user: [(c.place.poi_id, c.time_s) for c in graph.checkins_of(user)] for user in graph.users.rows}


def version(client):
    return client.get("/v1/recommendations?user_id=user-1").json()["model_version"]


def test_the_live_state_goes_on_top_once_and_rolling_back_restores_the_graph(client, saved_run, later_run):
    client.check_in(*ROWS)
    client.put("/v1/places/place-1", json={"closed": True})
    graph, before = snapshot.take(client.graph._model.graph), windows(client)

    status = client.switch(later_run).raise_for_status().json()
    assert (status["run"], status["live_checkins"], version(client)[:6]) == (str(later_run), 40, "later+")
    assert windows(client) == before
    assert client.graph._model.graph.position == graph.text["position"]
    assert "place-1" not in client.recommended("user-1", k=200)

    client.switch(saved_run).raise_for_status()
    assert version(client).startswith("nextstop+")
    np.testing.assert_equal(snapshot.take(client.graph._model.graph), graph)


def test_writes_and_erasures_go_on_while_a_run_loads_and_are_in_it(client, later_run, monkeypatch):
    def slowly(*arguments):
        ready = made_ready(*arguments)
        loaded.set()
        assert written.wait(30)
        return ready

    made_ready, loaded, written = lineup.made_ready, threading.Event(), threading.Event()
    monkeypatch.setattr(lineup, "made_ready", slowly)
    client.check_in(row("visitor"))
    with ThreadPoolExecutor() as pool:
        switch = pool.submit(client.switch, later_run)
        assert loaded.wait(60)
        client.check_in(row("newcomer"))
        for user in "visitor", "user-2":
            client.delete(f"/v1/users/{user}").raise_for_status()
        written.set()
        assert switch.result().json()["live_checkins"] == 1
    assert windows(client).keys() & {"newcomer", "visitor", "user-2"} == {"newcomer"}
    client.check_in(row("user-1", minute=99))
    assert client.settled()["live_accuracy"]["scored"] <= 1  # the learner has started again


def test_an_erased_user_stays_gone_under_a_run_that_has_their_rows_and_begins_anew(client, later_run):
    client.check_in(*ROWS)
    client.delete("/v1/users/user-1")
    client.delete("/v1/users/user-2")
    client.check_in(anew := now_row("user-1", "place-1"))
    client.switch(later_run).raise_for_status()
    assert "user-2" not in windows(client)
    assert windows(client)["user-1"] == [("place-1", anew["timestamp"])]
    answer = client.get("/v1/recommendations?user_id=user-1&k=200").json()["recommendations"]
    assert [each["poi_id"] for each in answer if each["visited"]] == ["place-1"]


def test_a_place_whose_first_visitor_was_erased_can_still_become_public(client, saved_run, tmp_path):
    cafe = {"poi_id": "cafe", "category": "New Cafe", "latitude": 45.1, "longitude": 9.4}
    client.check_in(row("first") | cafe)
    client.delete("/v1/users/first")
    client.check_in(*(guests := [row(f"guest-{n}", minute=5) | cafe for n in range(3)]))
    model = Recommender.load(saved_run)
    for each in guests:
        model.check_in(**each)
    model.save(tmp_path / "retrained")
    client.switch(tmp_path / "retrained").raise_for_status()
    assert client.recommended("user-1", category="New Cafe") == ["cafe"]


def cut_short(run):
    (run / "model" / "graph.safetensors").write_bytes(b"cut")


def of_other_shapes(run):
    manifest = json.loads((run / "model" / "manifest.json").read_text())
    manifest["config"]["policy"]["hidden"] = [3]
    (run / "model" / "manifest.json").write_text(json.dumps(manifest))


def diverged(run):
    weights = load_file(path := run / "model" / "policy.safetensors")
    save_file(weights | {"averaged.state.bias": weights["averaged.state.bias"] * np.nan}, path)


@pytest.mark.parametrize("damage", [shutil.rmtree, cut_short, of_other_shapes, diverged])
def test_a_run_that_does_not_load_leaves_the_old_one_serving(client, saved_run, later_run, tmp_path, damage):
    damage(broken := shutil.copytree(later_run, tmp_path / "broken"))
    answer = client.switch(broken)
    assert (answer.status_code, f"goes on with {saved_run}" in answer.json()["detail"]) == (422, True)
    assert (client.status()["run"], version(client).startswith("nextstop+")) == (str(saved_run), True)


def test_the_choice_survives_a_crash_until_the_service_starts_with_another_run(saved_run, later_run, state, tmp_path):
    def served(run):
        with service(run, state, learn=False) as client:
            return client.status()["run"]

    with service(saved_run, state, crash=True) as client:
        client.switch(later_run).raise_for_status()
    assert served(saved_run) == str(later_run)
    assert served(third := shutil.copytree(saved_run, tmp_path / "third")) == str(third)
    assert served(saved_run) == str(saved_run)


def test_while_a_replica_loads_the_next_run_reads_and_writes_go_on_and_it_then_has_them(
    saved_run, tmp_path, monkeypatch
):
    loading, may_finish, loads = threading.Event(), threading.Event(), []

    class Slow(replica.ModelCopy):
        def __init__(self, model):
            loads.append(model.name)
            loading.set()
            assert may_finish.wait(60)
            super().__init__(model)

    with service(saved_run, tmp_path / "live") as client, ThreadPoolExecutor() as pool:
        monkeypatch.setattr(replica, "ModelCopy", Slow)
        switch = pool.submit(client.switch, FORMATS / "run-2-nextstop")
        assert loading.wait(60)
        client.check_in(row("newcomer", "kiosk", latitude=45.1, longitude=9.4))
        assert "kiosk" in client.recommended("newcomer", k=100)
        assert not switch.done()
        may_finish.set()
        version = switch.result().raise_for_status().json()["model_version"]
        answer = client.get("/v1/recommendations?user_id=newcomer&k=100").json()
    assert "kiosk" in [each["poi_id"] for each in answer["recommendations"]]
    assert (answer["model_version"], len(loads)) == (version, 1)


def test_a_replica_asks_again_for_the_next_run_if_its_first_call_fails(client, later_run, monkeypatch):
    incoming, calls = client.graph.incoming, []

    async def failing_once(start):
        calls.append(start)
        if len(calls) == 1:
            raise unavailable()
        return await incoming(start)

    monkeypatch.setattr(client.graph, "incoming", failing_once)
    monkeypatch.setattr(handover, "_PATIENCE_S", 20)
    client.switch(later_run).raise_for_status()
    assert len(calls) == 2
