"""Restarts, other runs, erasure and a full disk."""

import asyncio
import pickle
import shutil
import time

import numpy as np
import pytest

from nextstop import Recommender
from nextstop_serve.online.live_graph import LiveGraph
from on_disk import on_disk
from service import now_row, replayed, row, service

AT = "2025-01-28T08:00"
HOME = {"latitude": 45.987654, "longitude": 9.4, "category": "Home", "name": "Secret Cottage"}


def answers(client):
    users = "user-1", "user-2", "user-3", "newcomer", "stranger"
    return [client.get("/v1/recommendations", params={"user_id": user, "at": AT, "k": 30}).json() for user in users]


def busy_day(client):
    client.check_in(
        *(row(f"user-{n % 3}", f"place-{n % 2 + 1}", n) for n in range(30)), row("newcomer", "flat", **HOME)
    )
    client.put("/v1/places/place-1", json={"closed": True})
    client.delete("/v1/users/user-3")
    client.check_in(now_row("user-3", "place-2"), row("user-1", "place-3", -5000))


@pytest.mark.parametrize("snapshot", ["kept", "stale", "none", "damaged"])
def test_a_restart_gives_the_same_answers(saved_run, state, snapshot):
    with service(saved_run, state, crash=snapshot != "kept") as client:
        busy_day(client)
        before = answers(client), client.status()["live_checkins"]
    if snapshot == "none":
        shutil.rmtree(state / "snapshot")
    if snapshot == "damaged":
        (state / "snapshot" / "model" / "graph.safetensors").write_bytes(b"")
    with service(saved_run, state) as client:
        assert (answers(client), client.status()["live_checkins"]) == before


def test_a_restart_replays_only_what_came_after_the_snapshot(saved_run, state, monkeypatch):
    with service(saved_run, state, crash=True) as client:
        busy_day(client)
        client.call(client.graph.keep_house(snapshot_now=True))
        client.check_in(row(minute=99))
    applied = []
    monkeypatch.setattr(
        "nextstop_serve.online.live_model.LiveModel.apply", lambda model, checkin: applied.append(checkin)
    )
    LiveGraph(saved_run, state)._store.close()
    assert [each.time_s for each in applied] == [row(minute=99)["timestamp"]]


def test_a_run_that_has_the_live_check_ins_already_counts_them_once_and_revives_nobody(saved_run, state, tmp_path):
    rows, retrained = [row("busy", "place-1", n) for n in range(250)], Recommender.load(saved_run)  # past the window
    with service(saved_run, state) as client:
        client.check_in(*rows)
        client.delete("/v1/users/user-3")
        client.delete("/v1/users/only in the new run")
        client.check_in(now_row("user-3", "place-2"))
    for each in *rows[:220], row("only in the new run"):
        retrained.check_in(**each)
    retrained.save(tmp_path / "retrained")
    for run in tmp_path / "retrained", saved_run:
        with service(run, state) as client:
            (best,) = client.get("/v1/recommendations?user_id=busy&radius_km=0.001").json()["recommendations"]
            assert best["reasons"][0].startswith("you have visited 250 times")
            assert len(client.get("/v1/users/user-3").json()["checkins"]) == 1
            assert client.get("/v1/users/only in the new run").status_code == 404


def test_what_a_run_has_from_after_an_erasure_is_a_new_users(saved_run, state, tmp_path):
    with service(saved_run, state) as client:
        client.delete("/v1/users/user-3")
        with client.graph._store._db as database:
            database.execute("UPDATE erasures SET time_us = ?", [row()["timestamp"] * 10**6])
    retrained = Recommender.load(saved_run)
    retrained.check_in(**row("user-3", "place-2", 60))
    retrained.save(tmp_path / "retrained")
    with service(tmp_path / "retrained", state) as client:
        assert [each["poi_id"] for each in client.get("/v1/users/user-3").json()["checkins"]] == ["place-2"]


def test_erasure_reaches_the_graph_embeddings_replay_event_log_snapshots_and_database(saved_run, state, city):
    traces = b"secret-", b"Secret Cottage", b"45.987654", np.array(45.987654, ">f8").tobytes()
    with service(saved_run, state) as client:
        secret = [
            row("secret-user", "secret-home" if n % 2 else "place-1", n, **HOME if n % 2 else {}) for n in range(8)
        ]
        client.check_in(*secret, *(row(f"user-{n % 40}", "place-2", n) for n in range(128)))
        client.put("/v1/places/secret-home", json={"name": "Secret Cottage"})
        client.settled()
        client.call(client.graph.keep_house(snapshot_now=True))
        model, learner = client.graph._model, next(iter(client.learner_loop.learners.values()))
        user, home, rows = (
            model.graph.users.find("secret-user"),
            model.graph.places.find("secret-home"),
            len(learner.loop.replay),
        )
        assert len(on_disk(state, *traces)) == 4
        assert model.embeddings.state()["user"][user].any()

        client.check_in(row("secret-user", "secret-home", 999))  # still on the event log
        assert client.delete("/v1/users/secret-user").status_code == 200
        assert on_disk(state, *traces) == []
        client.settled()
        copies = [each.snapshot() for each in (model, learner._agent.replica, client.replica._copies[0].graph)]
        in_memory = pickle.dumps([copies, client.graph._arms[0].events._events])
        assert not any(trace in in_memory for trace in traces)
        for vectors in model.to_model().representation, *(copy.embeddings for copy in copies):
            assert not vectors["user"][user].any()
            assert not vectors["place"][home].any()
        assert len(learner.loop.replay) == rows - 8
    assert on_disk(state, *traces) == []


def test_a_home_stays_private_when_the_only_user_who_said_so_is_erased(saved_run, state):
    with service(saved_run, state, crash=True) as client:
        client.check_in(*(row(f"user-{n}", "flat", latitude=46.0, longitude=9.0) for n in range(4)))
        client.check_in(row("owner", "flat", 1, private=True))
        client.delete("/v1/users/owner")
    with replayed(saved_run, state) as client:
        assert client.recommended("stranger", near="46,9", radius_km=1) == []
        assert client.recommended("user-1", near="46,9", radius_km=1) == ["flat"]


def test_a_place_keeps_its_description_when_the_user_who_gave_it_is_erased(saved_run, state):
    with service(saved_run, state, crash=True) as client:
        client.check_in(row("first", "zoo", latitude=46.0, longitude=9.0, category="Zoo"), row("user-1", "zoo"))
        client.delete("/v1/users/first")
    with replayed(saved_run, state) as client:
        assert client.recommended("user-1", category="Zoo") == ["zoo"]


@pytest.mark.parametrize("made_private_by", ["an edit", "a check-in"])
def test_an_erased_users_private_place_stays_gone_though_the_run_has_it_as_public(
    model, state, tmp_path, made_private_by
):
    model.check_in(**row("alice", "flat", -60, latitude=46.0, longitude=9.0, private=False))
    model.save(tmp_path / "run")
    with service(tmp_path / "run", state) as client:
        if made_private_by == "an edit":
            client.put("/v1/places/flat", json={"private": True}).raise_for_status()
        else:
            client.check_in(row("alice", "flat", private=True))
        client.delete("/v1/users/alice")
    with replayed(tmp_path / "run", state) as client:
        assert client.put("/v1/places/flat", json={}).json().get("latitude") is None


def test_correcting_a_place_does_not_exempt_it_from_erasure(client, state):
    client.check_in(row("alice", "flat", latitude=46.0, longitude=9.0))
    client.put("/v1/places/flat", json={"name": "Secret Cottage"}).raise_for_status()
    client.delete("/v1/users/alice")
    assert not on_disk(state, "Secret Cottage")


def test_a_public_place_outlives_the_only_user_who_described_it(saved_run, state):
    with service(saved_run, state) as client:
        client.check_in(row("alice", "shop", latitude=46.0, longitude=9.0, category="Shop"))
        client.put("/v1/places/shop", json={"private": False}).raise_for_status()
        client.delete("/v1/users/alice")
    with replayed(saved_run, state) as client:
        assert client.recommended("stranger", category="Shop") == ["shop"]


def test_erasing_twice_does_not_hand_the_erased_place_to_a_later_user_of_its_id(model, state, tmp_path):
    model.check_in(**row("alice", "flat", -60, **HOME))
    model.save(tmp_path / "run")
    with service(tmp_path / "run", state) as client:
        client.delete("/v1/users/alice")
        client.check_in(row("bob", "flat", latitude=46.0, longitude=9.0))
        client.delete("/v1/users/alice")
    with replayed(tmp_path / "run", state) as client:
        (visit,) = client.get("/v1/users/bob").json()["checkins"]
        assert (visit["name"], visit["latitude"]) == (None, 46.0)


def test_a_rollback_keeps_a_check_in_that_the_newer_run_had_but_not_its_mistaken_privacy(
    model, saved_run, state, tmp_path
):
    model.update_place("flat", **HOME, private=False)
    model.check_in(**row("alice", "flat"))
    model.save(tmp_path / "newer")
    with service(tmp_path / "newer", state) as client:
        assert client.check_in(row("alice", "flat")).json() == {"accepted": 0, "duplicates": 1}
    with service(saved_run, state) as client:
        assert client.recommended("alice", category="Home") == ["flat"]
        assert client.recommended("stranger", category="Home") == []


def test_a_full_disk_refuses_writes_whole_and_goes_on_serving_reads(client):
    database, batch = client.graph._store._db, [row("newcomer", minute=n) for n in range(2000)]
    database.execute("PRAGMA max_page_count = 20")
    refused = client.try_check_in(*batch)
    assert (refused.status_code, "full" in refused.json()["detail"]) == (507, True)
    assert client.get("/v1/users/newcomer").status_code == 404
    assert client.recommended("user-1")
    database.execute("PRAGMA max_page_count = 100000")
    assert client.check_in(*batch).json() == {"accepted": 2000, "duplicates": 0}


def test_a_caller_who_hangs_up_cannot_part_the_disk_from_the_graph(client, monkeypatch):
    add = client.graph._store.add_checkins
    monkeypatch.setattr(client.graph._store, "add_checkins", lambda *arguments: (time.sleep(0.1), add(*arguments))[1])

    async def hang_up():
        call = asyncio.create_task(client.graph.check_in([row("newcomer")]))
        await asyncio.sleep(0.03)
        call.cancel()

    client.call(hang_up())
    assert client.check_in(row("newcomer")).json()["duplicates"] == 1
    assert client.get("/v1/users/newcomer").status_code == 200


def test_a_snapshot_newer_than_a_restored_database_is_not_used(saved_run, state, tmp_path):
    with service(saved_run, state) as client:
        client.check_in(row())
    shutil.copy(state / "live.sqlite3", tmp_path)
    with service(saved_run, state) as client:
        client.check_in(row("newcomer"))
    shutil.copy(tmp_path / "live.sqlite3", state)
    with service(saved_run, state) as client:
        assert client.get("/v1/users/newcomer").status_code == 404
