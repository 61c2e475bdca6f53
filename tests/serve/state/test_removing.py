"""Taking back wrong check-ins, and keeping the others for only so long."""

import shutil
import time

import pytest

from nextstop import read_checkins
from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop_serve.state.exporting import back_up, live_table
from nextstop_serve.state.records import copy_of
from nextstop_serve.state.restoring import restore
from nextstop_serve.state.retraining import read_with_state
from on_disk import on_disk
from service import LUNCH_S, row, service

CLINIC = {"latitude": 45.07, "longitude": 9.36, "name": "Hidden Clinic"}
DAY_S = 86_400


def history(client, user_id):
    return [each["poi_id"] for each in client.get(f"/v1/users/{user_id}").json().get("checkins", [])]


def stored(state):
    with copy_of(state) as records:
        return live_table(records)["poi_id"].to_pylist()


def latest_of(city):
    last = next(iter(city[-1:]))
    return {"user_id": last.user_id, "poi_id": last.place.poi_id, "timestamp": last.time_s}


def test_a_wrong_check_in_goes_with_its_place_and_can_be_sent_again(client, state):
    before, places, wrong = (
        client.recommended("user-1", at=LUNCH_S),
        client.status()["places"],
        row("user-1", "x", -900, **CLINIC),
    )
    client.check_in(wrong)
    assert client.remove(wrong, row(minute=5)) == {"removed": 1, "unknown": 1}
    assert client.remove(wrong) == {"removed": 0, "unknown": 1}
    assert client.recommended("user-1", at=LUNCH_S) == before
    assert (client.settled()["live_checkins"], client.status()["places"], stored(state)) == (0, places, [])
    assert client.check_in(wrong).json()["accepted"] == 1
    assert "x" in history(client, "user-1")


@pytest.mark.parametrize("crash", [False, True])
def test_a_check_in_of_the_run_stays_out_after_a_restart_a_switch_and_a_restore(
    city, saved_run, other_run, state, tmp_path, crash
):
    wrong = latest_of(city)
    with service(saved_run, state, crash=crash) as client:
        _, *rest = history(client, wrong["user_id"])
        back_up(state, tmp_path / "backup")
        assert client.remove(wrong)["removed"] == 1
    with service(saved_run, state) as client:
        assert history(client, wrong["user_id"]) == rest
        client.switch(other_run).raise_for_status()
        assert history(client, wrong["user_id"]) == rest
    restore(tmp_path / "backup", state)
    with service(saved_run, state) as client:
        assert history(client, wrong["user_id"]) == rest


def test_training_with_the_state_leaves_it_out_of_the_files_until_it_is_sent_again(client, city, state):
    def count():
        return len(read_with_state(read_checkins, [city.table], state, PrivacyConfig())[0])

    client.remove(latest_of(city))
    assert count() == len(city) - 1
    client.check_in(latest_of(city))
    assert count() == len(city)


def test_an_erasure_takes_the_notes_of_a_users_removals_too(client, state):
    client.remove(row("secret-user"))
    client.delete("/v1/users/secret-user").raise_for_status()
    assert not on_disk(state, "secret-user")


def test_old_live_check_ins_leave_the_graph_and_every_file_but_the_runs_stay(saved_run, state):
    def days_ago(days, user_id, poi_id, **columns):
        return {"user_id": user_id, "poi_id": poi_id, "timestamp": round(time.time() - days * DAY_S), **columns}

    with service(saved_run, state) as client:
        of_run = history(client, "user-1")
        client.check_in(days_ago(31, "gone-user", "gone-place", **CLINIC), days_ago(31, "user-1", of_run[0]))
        client.check_in(days_ago(29, "user-1", "kept", **CLINIC | {"name": "Kept"}))
    with service(saved_run, state, keep_days=30) as client:
        assert (history(client, "gone-user"), history(client, "user-1")) == ([], ["kept", *of_run])
        assert (client.settled()["live_checkins"], stored(state)) == (1, ["kept"])
        assert not on_disk(state, "gone-user", "gone-place", "Hidden Clinic")
    shutil.rmtree(state / "snapshot")
    with service(saved_run, state, keep_days=30) as client:
        client.check_in(days_ago(40, "late-user", "place-1"))
        client.call(client.graph.keep_house())
        assert (history(client, "late-user"), history(client, "user-1")) == ([], ["kept", *of_run])


@pytest.mark.parametrize("how", ["removed", "expired"])
def test_a_home_stays_private_in_a_graph_that_is_built_without_its_regulars_visits(saved_run, state, how):
    here, now_s = {"poi_id": "flat", "latitude": 45.07, "longitude": 9.36}, round(time.time())
    own = [{"user_id": "resident", "timestamp": now_s - days * DAY_S, **here} for days in (33, 32, 31)]
    with service(saved_run, state) as client:
        client.check_in(*own, *({"user_id": f"guest-{n}", "timestamp": now_s - DAY_S, **here} for n in range(5)))
        client.remove(*own if how == "removed" else ())
    for _ in range(2):
        with service(saved_run, state, keep_days=30) as client:
            assert (client.status()["live_checkins"], client.get("/v1/places/flat").json()["offered"]) == (5, False)
        shutil.rmtree(state / "snapshot")


def test_a_catalogues_place_outlasts_the_check_in_that_brought_it_and_so_does_the_runs_history(city, saved_run, state):
    with service(saved_run, state) as client:
        before = history(client, latest_of(city)["user_id"])
        client.check_in(row("stranger", "cafe", **CLINIC), latest_of(city))
        client.post("/v1/places", json={"places": [{"poi_id": "cafe", "private": False, **CLINIC}]}).raise_for_status()
    with service(saved_run, state, keep_days=30) as client:
        assert (stored(state), client.get("/v1/places/cafe").json()["offered"]) == ([], True)
        assert history(client, latest_of(city)["user_id"]) == before


def test_nothing_expires_while_a_run_is_being_switched_to(saved_run, state):
    async def keep_house_during_a_switch():
        async with client.graph._switching:
            await client.graph.keep_house()

    with service(saved_run, state, keep_days=30) as client:
        client.check_in(row())
        client.call(keep_house_during_a_switch())
        assert stored(state) == ["place-1"]
        client.call(client.graph.keep_house())
        assert stored(state) == []


def test_neither_a_restore_nor_a_crash_brings_back_the_place_of_a_removed_check_in(saved_run, state, tmp_path):
    wrong = row("ann", "x", private=False, **CLINIC)
    with service(saved_run, state) as client:
        client.check_in(wrong, *(row("ann", minute=minute) for minute in range(1, 202)))
    back_up(state, tmp_path / "backup")
    with service(saved_run, state, crash=True) as client:
        assert client.remove(wrong)["removed"] == 1
    for _ in range(2):
        with service(saved_run, state) as client:
            assert client.get("/v1/places/x").status_code == 404
        restore(tmp_path / "backup", state)
