import shutil
from collections import Counter

import pytest

from nextstop_serve.state.exporting import back_up
from nextstop_serve.state.restoring import restore
from on_disk import on_disk
from service import row, service

USERS = [f"user-{n}" for n in range(50)]


def runs_of(client, users=USERS):
    answers = client.post("/v1/recommendations", json={"requests": [{"user_id": each, "k": 1} for each in users]})
    return {each["user_id"]: each["model_version"].partition("+")[0] for each in answers.json()["answers"]}


def test_a_stable_share_gets_the_challenger_and_those_who_have_it_keep_it_as_it_grows(client, other_run):
    many = [f"person-{n}" for n in range(1000)]
    assert client.experiment()["arms"] == []
    assert client.switch(other_run, share=0.1).json()["challenger"] == str(other_run)
    tenth = runs_of(client, many)
    assert Counter(tenth.values())["other"] == pytest.approx(100, abs=45)
    assert client.get("/v1/recommendations?user_id=person-1").json()["model_version"].startswith(tenth["person-1"])
    client.switch(other_run, share=0.5)
    half = runs_of(client, many)
    assert Counter(half.values())["other"] == pytest.approx(500, abs=75)
    assert all(half[user] == "other" for user in many if tenth[user] == "other")
    assert client.delete("/v1/experiment").json()["challenger"] is None
    assert set(runs_of(client).values()) == {"nextstop"}


def test_each_arm_has_its_own_users_figures_through_a_crash_and_without_an_erased_user(saved_run, other_run, state):
    with service(saved_run, state, crash=True) as client:
        client.check_in(row(minute=-5))
        client.switch(other_run, share=0.5).raise_for_status()
        runs, expected = runs_of(client), {"nextstop": Counter(), "other": Counter()}
        for number, user in enumerate(USERS):
            (first,), (list_id, places) = client.recommended(user, k=1, at=row()["timestamp"]), client.suggested(user)
            client.feedback(list_id, shown=places, tapped=places[: number % 3]).raise_for_status()
            client.feedback(list_id, tapped=places[: number % 3]).raise_for_status()
            client.check_in(row(user, first) if number % 2 else row(user, f"new-{user}", latitude=45, longitude=9))
            expected[runs[user]].update(users=1, taps=number % 3, hits=number % 2)
        results = client.experiment()
        for arm, run, own in zip(results["arms"], (saved_run, other_run), expected.values(), strict=True):
            assert (arm["run"], arm["users"], arm["scored"], arm["lists"]) == (str(run), *[own["users"]] * 3)
            assert (arm["acc@1"], arm["taps_per_list"]) == (own["hits"] / own["users"], own["taps"] / own["users"])
        for name in "acc@1", "taps_per_list":
            gap = results["difference"][name]
            assert gap["low"] < gap["mean"] == pytest.approx(results["arms"][1][name] - results["arms"][0][name])
            assert client.metrics()["nextstop_experiment_difference", "high", name] == gap["high"] > gap["mean"]
        assert results["paired_difference"]["mrr@20"]["low"] is not None
        assert client.metrics()["nextstop_experiment_arm", "challenger", "taps"] == expected["other"]["taps"]
    with service(saved_run, state) as client:
        assert (client.experiment(), runs_of(client)) == (results, runs)
        client.delete("/v1/users/user-47").raise_for_status()
        assert sum(arm["users"] for arm in client.experiment()["arms"]) == 49
        assert not on_disk(state, "user-47")


def test_one_call_promotes_the_challenger_with_every_write_or_ends_the_split(saved_run, other_run, state):
    with service(saved_run, state, crash=True) as client:
        client.switch(other_run, share=0.3).raise_for_status()
        client.switch(saved_run).raise_for_status()
        assert (client.experiment()["arms"], set(runs_of(client).values())) == ([], {"nextstop"})
        client.switch(other_run, share=0.3).raise_for_status()
        client.check_in(row("ann", "kiosk", latitude=45, longitude=9))
        client.put("/v1/places/kiosk", json={"name": "Kiosk"}).raise_for_status()
        assert client.switch(other_run).json()["run"] == str(other_run)
        assert client.get("/v1/users/ann").json()["checkins"][0]["name"] == "Kiosk"
    with service(saved_run, state) as client:
        assert (client.experiment()["arms"], set(runs_of(client).values())) == ([], {"other"})
        assert not (state / "challenger").exists()


def test_a_bad_share_or_challenger_changes_nothing_and_a_lost_one_does_not_stop_a_start(saved_run, other_run, state):
    run = shutil.copytree(other_run, state.with_name("copy"))
    with service(saved_run, state) as client:
        client.switch(run, share=0.5).raise_for_status()
        assert {client.switch(run, share=share).status_code for share in (-0.1, 1.5, "half")} == {422}
        assert client.switch("nowhere", share=0.1).status_code == 422
        assert client.experiment()["arms"][1]["share"] == 0.5
    shutil.rmtree(run)
    with service(saved_run, state) as client:
        assert set(runs_of(client).values()) == {"nextstop"}


def test_a_place_that_only_the_challenger_has_can_be_read_visited_and_closed(client, model, tmp_path):
    model.update_place("fresh", latitude=45.1, longitude=9.4, category="Bar", private=False)
    model.update_place("shelter", latitude=45.1, longitude=9.4, private=True)
    model.save(tmp_path / "newer")
    client.switch(tmp_path / "newer", share=0.5).raise_for_status()
    assert client.get("/v1/places/fresh").json()["offered"]
    client.put("/v1/places/fresh", json={"closed": True}).raise_for_status()
    assert [client.try_check_in(row("ann", each)).status_code for each in ("fresh", "shelter")] == [200, 422]
    assert client.get("/v1/users/ann").json()["checkins"][0]["category"] == "Bar"


def test_a_restore_does_not_bring_back_a_split(saved_run, other_run, state, tmp_path):
    with service(saved_run, state) as client:
        client.switch(other_run, share=0.5).raise_for_status()
        back_up(state, tmp_path / "backup")
    restore(tmp_path / "backup", state)
    with service(saved_run, state) as client:
        assert client.status()["challenger"] is None
