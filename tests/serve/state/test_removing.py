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
    assert not any(b"secret-user" in path.read_bytes() for path in state.rglob("*") if path.is_file())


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
        content = b"".join(path.read_bytes() for path in state.rglob("*") if path.is_file())
        assert not any(text in content for text in (b"gone-user", b"gone-place", b"Hidden Clinic"))
    shutil.rmtree(state / "snapshot")
    with service(saved_run, state, keep_days=30) as client:
        client.check_in(days_ago(40, "late-user", "place-1"))
        client.call(client.graph.keep_house())
        assert (history(client, "late-user"), history(client, "user-1")) == ([], ["kept", *of_run])
