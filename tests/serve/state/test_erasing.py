"""Erasures that last, through retries, rulings, backups, retraining and crashes."""

import asyncio
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from builders import checkin, place, quick_config
from nextstop import NextstopError, Recommender, forget, read_checkins
from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.learning import Agent
from nextstop_serve.online.live_graph import LiveGraph
from nextstop_serve.online.live_model import LiveModel
from nextstop_serve.online.messages import NOTHING_SCORED, Lesson
from nextstop_serve.state import snapshots
from nextstop_serve.state.exporting import back_up
from nextstop_serve.state.records import copy_of
from nextstop_serve.state.restoring import restore
from nextstop_serve.state.retraining import read_with_state
from nextstop_serve.state.store import Store
from on_disk import on_disk
from service import now_row, replayed, row, service

NEAR = {"latitude": 46.0, "longitude": 9.0}
HOME = NEAR | {"category": "Home", "name": "Secret Cottage"}


def around(client, user="stranger"):
    return client.recommended(user, near="46,9", radius_km=1)


def test_a_batch_that_is_sent_again_does_not_bring_its_user_back(saved_run, state):
    fast_clock = now_row("secret-ann", "place-1")
    fast_clock["timestamp"] += 200
    batch = [row("secret-ann", "secret-home", **HOME), row("secret-ann", "secret-home", 1), fast_clock, row("user-1")]
    with service(saved_run, state) as client:
        client.check_in(*batch)
        client.delete("/v1/users/secret-ann")
        assert client.check_in(*batch).json()["accepted"] == 0
    with replayed(saved_run, state) as client:
        assert client.check_in(*batch[1:], row("user-2")).json()["accepted"] == 1
        assert client.get("/v1/users/secret-ann").status_code == 404
    assert not on_disk(state, "secret")


@pytest.mark.parametrize("ruling", [{"private": True}, {"closed": True}])
@pytest.mark.parametrize("restart", [False, True])
def test_a_ruling_outlives_the_places_only_visitor_and_their_description_does_not(saved_run, state, ruling, restart):
    def is_offered_after_a_crowd(client):
        client.check_in(*(row(f"guest-{n}", "shelter", **NEAR, category="Cafe") for n in range(12)))
        return bool(around(client))

    with service(saved_run, state) as client:
        client.check_in(row("ann", "shelter", **NEAR, name="Secret Name"))
        client.put("/v1/places/shelter", json=ruling | {"zone": "Secret Zone"}).raise_for_status()
        client.delete("/v1/users/ann")
        assert not on_disk(state, "Secret")
        assert restart or not is_offered_after_a_crowd(client)
    with replayed(saved_run, state) as client:
        assert not is_offered_after_a_crowd(client)


@pytest.mark.parametrize(("columns", "stays"), [({}, True), ({"private": True}, True), ({"category": "Home"}, False)])
def test_a_place_that_the_operator_added_outlives_its_only_visitor_unless_it_is_a_home(
    saved_run, state, columns, stays
):
    with service(saved_run, state) as client:
        client.put("/v1/places/added", json=NEAR | {"name": "The Place"} | columns).raise_for_status()
        client.check_in(row("ann", "added"))
        client.delete("/v1/users/ann")
        assert client.try_check_in(row("bob", "added")).is_success == bool(on_disk(state, "The Place")) == stays
    with replayed(saved_run, state) as client:
        assert around(client, "bob") == ["added"] * stays


def test_the_home_of_an_erased_regular_stays_private_under_any_replay(saved_run, state):
    with service(saved_run, state) as client:
        client.check_in(*(row("ann", "flat", 1440 * day, **NEAR) for day in range(3)))
        client.check_in(*(row(f"guest-{n}", "flat") for n in range(6)))
        client.delete("/v1/users/ann")
    with replayed(saved_run, state) as client:
        assert (around(client), around(client, "guest-0")) == ([], ["flat"])


def test_a_couriers_places_all_go_though_the_graph_had_forgotten_some(saved_run, state, tmp_path):
    stops = [row("courier", f"secret-{n}", n, latitude=46 + n / 1e4, longitude=9.0) for n in range(1500)]
    with service(saved_run, state, learn=False) as client:
        places = client.status()["places"]
        client.check_in(*stops)
        client.delete("/v1/users/nobody")
        client.delete("/v1/users/courier")
        assert not on_disk(state, "secret")
    with replayed(saved_run, state) as client:
        assert client.status()["places"] == places


def test_a_live_check_in_is_not_given_another_runs_private_place_of_the_same_id(model, saved_run, state, tmp_path):
    model.check_in(**row("ann", "home", **HOME))
    model.save(tmp_path / "other")
    with service(saved_run, state) as client:
        client.check_in(row("bob", "home", latitude=34.0, longitude=-118.0))
        client.switch(tmp_path / "other").raise_for_status()
        assert around(client, "bob") == []


@pytest.fixture
def erased_after_a_backup(saved_run, state, tmp_path):
    with service(saved_run, state) as client:
        client.check_in(row("secret-ann", "secret-home", **HOME), row("bob", "place-2"))
        back_up(state, tmp_path / "backup")
        client.delete("/v1/users/secret-ann")
        client.delete("/v1/users/user-3")
        client.put("/v1/places/place-2", json={"private": True})
        client.check_in(row("too late"))
    return tmp_path / "backup"


@pytest.mark.parametrize("database", ["whole", "emptied", "deleted"])
def test_a_restore_keeps_later_erasures_and_private_rulings(erased_after_a_backup, saved_run, state, database):
    if database != "whole":
        (state / "live.sqlite3").write_bytes(b"") if database == "emptied" else (state / "live.sqlite3").unlink()
    assert restore(erased_after_a_backup, state) == (1, 2)
    assert not on_disk(state, "secret")
    with service(saved_run, state) as client:
        found = [client.get(f"/v1/users/{user}").status_code for user in ("bob", "secret-ann", "user-3", "too late")]
        assert found == [200, 404, 404, 404]
        assert "place-2" not in client.recommended("stranger", k=1000)
        assert client.check_in(row("secret-ann", "secret-home", **HOME)).json()["accepted"] == 0


def test_a_restore_keeps_the_erasures_of_a_state_that_was_begun_anew(erased_after_a_backup, saved_run, tmp_path):
    with service(saved_run, other := tmp_path / "other") as client:
        client.delete("/v1/users/secret-ann")
    restore(erased_after_a_backup, other)
    with service(saved_run, other) as client:
        assert [client.get(f"/v1/users/{user}").status_code for user in ("bob", "secret-ann")] == [200, 404]
    assert not on_disk(other, "secret")


def test_a_restore_is_refused_where_it_could_lose_an_erasure(erased_after_a_backup, saved_run, state, monkeypatch):
    monkeypatch.setattr("nextstop_serve.state.store._LOCK_WAIT_S", 0)
    with service(saved_run, state), pytest.raises(NextstopError, match="Another server"):
        restore(erased_after_a_backup, state)
    shutil.rmtree(state / "snapshot")
    (state / "live.sqlite3").write_bytes(b"")
    with pytest.raises(NextstopError, match="too damaged to say whom it has erased"):
        restore(erased_after_a_backup, state)


def test_training_with_a_state_has_its_check_ins_and_edits_and_none_of_the_erased(saved_run, state):
    history = pd.DataFrame(
        [row("ann", "flat", 1440 * day, **NEAR) for day in range(3)]
        + [row("ann", "cottage", 9, **NEAR), row("ann", "bar", 7, **NEAR, category="Bar")]
        + [row(f"guest-{n}", where, **NEAR) for n in range(5) for where in ("flat", "bar")]
    )
    catalogue = pd.DataFrame([{"poi_id": "cottage", "category": "Home"}, {"poi_id": "bar", "category": "Bar"}])
    with service(saved_run, state) as client:
        client.delete("/v1/users/ann")
        client.check_in(now_row("bob", "place-1"))
        client.put("/v1/places/place-1", json={"closed": True})
    checkins, _ = read_with_state(lambda data: read_checkins(data, places=catalogue), [history], state, PrivacyConfig())
    assert {each.user_id for each in checkins} == {"bob", *(f"guest-{n}" for n in range(5))}
    assert {each.place.poi_id for each in checkins if each.place.private} == {"flat"}
    assert [(each.poi_id, each.closed) for each in checkins.catalogue] == [("bar", None), ("place-1", True)]


def test_forgetting_with_a_state_removes_everyone_whom_it_has_erased(model, state, tmp_path):
    model.check_in(**row("secret-ann", "secret-home", **HOME))
    model.save(run := tmp_path / "run")
    with service(run, state) as client:
        for user in "secret-ann", "user-1", "stranger":
            client.delete(f"/v1/users/{user}")
    with copy_of(state) as records:
        assert [forget(run, erased=records.tombstones()).users for _ in range(2)] == [2, 0]
    assert not on_disk(run, "secret")
    assert Recommender.load(run).recommend("user-2")["known_user"]


def teach(client, **parts):
    """Hand the graph actor a lesson, as the learner would."""

    async def learn():
        cursor = (await client.graph.changes("teacher", [])).arms[0].cursor
        client.graph._arms[0].events._followers.pop("teacher")
        await client.graph.learn(cursor.number, cursor, Lesson([], None, None, [], NOTHING_SCORED)._replace(**parts))

    client.call(learn())


def version(client):
    return client.status()["model_version"]


@pytest.fixture
def taught(saved_run, state, tmp_path):
    """A run of its own, and the version of the weights that a state has learned on top of it."""
    with service(run := shutil.copytree(saved_run, tmp_path / "run"), state) as client:
        before = version(client)
        client.check_in(row("secret-ann", "secret-home", **HOME))
        teach(client, weights=client.graph._model.policy.weights, verdicts=[True])
        assert version(client) != before
        return run, version(client)


@pytest.mark.parametrize("dies_in", ["LiveModel.relinked", "snapshots.write_model", "Path.rename", "Store.scrub"])
def test_a_crash_during_an_erasure_keeps_what_was_learned_and_the_erasure(
    taught, state, monkeypatch, tmp_path, dies_in
):
    def crash(*arguments):
        if not (tmp_path / "at the crash").exists() and (dies_in != "Path.rename" or arguments[1].name == "model"):
            shutil.copytree(state, tmp_path / "at the crash")
        return usual(*arguments)

    (owner, name), owners = (
        dies_in.split("."),
        {"LiveModel": LiveModel, "snapshots": snapshots, "Path": Path, "Store": Store},
    )
    run, learned = taught
    usual = getattr(owners[owner], name)
    with service(run, state) as client, monkeypatch.context() as patch:
        patch.setattr(owners[owner], name, crash)
        client.delete("/v1/users/secret-ann").raise_for_status()
    with service(run, tmp_path / "at the crash") as client:
        assert (version(client), client.get("/v1/users/secret-ann").status_code) == (learned, 404)
        assert not on_disk(tmp_path / "at the crash", "secret")


def test_forgetting_the_served_run_keeps_what_was_learned_through_a_switch_and_a_restart(taught, state):
    run, learned = taught
    forget(run, "user-1")
    with service(run, state) as client:
        assert (version(client), client.get("/v1/users/user-1").status_code) == (learned, 404)
        forget(run, "user-2")
        assert client.switch(run).json()["model_version"] == learned
        assert client.get("/v1/users/user-2").status_code == 404
        assert not on_disk(state / "snapshot", '"user-2"')


def test_a_fit_that_arrives_during_an_erasures_recount_is_kept_and_holds_nothing_of_them(state, tmp_path, monkeypatch):
    agent = Agent.untrained(quick_config())
    for each in [checkin(f"u{n}", place(str(stop), stop), stop) for n in range(6) for stop in (0, 1)]:
        agent.observe(each)
    agent.replica.refit(now=True)
    for stop in 1, 0:
        agent.observe(checkin("gone", place(str(stop), stop), 9 - stop))
    Recommender(agent).save(tmp_path / "run")
    later, expected = agent.replica.refit(now=True), agent.replica.atlas.related["moves"].max()
    graph, recounting, arrived = LiveGraph(tmp_path / "run", state), threading.Event(), threading.Event()
    relinked = graph._model.relinked

    def slowly(*arguments):
        atlas = relinked(*arguments)
        recounting.set()
        assert arrived.wait(30)
        return atlas

    async def race():
        cursor = (await graph.changes("learner", [])).arms[0].cursor
        graph._arms[0].events._followers.clear()
        erasing = asyncio.create_task(graph.erase("gone"))
        await asyncio.to_thread(recounting.wait, 30)
        learning = asyncio.create_task(graph.learn(0, cursor, Lesson([], later, None, [], NOTHING_SCORED)))
        await asyncio.sleep(0)
        arrived.set()
        await asyncio.gather(erasing, learning)
        await graph.close()

    monkeypatch.setattr(graph._model, "relinked", slowly)
    asyncio.run(race())
    assert (expected, graph._model.atlas.related["moves"].max()) == pytest.approx((7 / 12, 6 / 11))
    assert graph._model.atlas.position == later.position == 14


def test_erasures_that_wait_together_are_carried_out_as_one_and_reads_go_on(client, monkeypatch):
    def scrub():
        rounds.append(1)
        assert go_on.wait(60)
        usual()

    usual, rounds, go_on = client.graph._store.scrub, [], threading.Event()
    monkeypatch.setattr(client.graph._store, "scrub", scrub)
    users = [f"user-{n}" for n in range(20)] + ["stranger"]
    with ThreadPoolExecutor(len(users)) as pool:
        first = pool.submit(client.delete, f"/v1/users/{users[0]}")
        while not rounds:
            assert client.recommended("user-30")
        answers = [first, *(pool.submit(client.delete, f"/v1/users/{user}") for user in users[1:])]
        while len(client.graph._erasures._waiting) < len(users) - 1:
            assert client.recommended("user-30")
        go_on.set()
    assert ([each.result().json()["known_user"] for each in answers], len(rounds)) == ([True] * 20 + [False], 2)
