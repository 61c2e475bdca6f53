import sqlite3
import time

import pandas as pd
import pytest

from builders import given_list, ids
from nextstop import forget
from nextstop_serve.online.replica import Replica
from nextstop_serve.state.exporting import back_up, export_feedback
from nextstop_serve.state.restoring import restore
from on_disk import on_disk
from service import LUNCH_S, service
from waiting import wait_for


def exported(state, tmp_path):
    export_feedback(state, tmp_path / "feedback.csv", force=True)
    return pd.read_csv(tmp_path / "feedback.csv")


def test_feedback_comes_in_parts_across_crashes_and_is_exported_with_the_visit(saved_run, state, tmp_path):
    with service(saved_run, state, crash=True) as client:
        list_id, places = client.suggested("user-1")
        client.suggested("user-2")
    with service(saved_run, state, crash=True) as client:
        assert client.feedback(list_id, shown=places[:4]).json() == {"accepted": 1, "duplicates": 0}
        assert client.feedback(list_id, tapped=places[1:2], dismissed=places[:1]).json()["accepted"] == 1
        assert places[0] not in client.suggested("user-1", k=100)[1]
    with service(saved_run, state) as client:
        assert client.feedback(list_id, shown=places[:2]).json() == {"accepted": 0, "duplicates": 1}
        assert places[0] not in client.suggested("user-1", k=100)[1]
        client.check_in(*({"user_id": "user-1", "poi_id": each, "timestamp": LUNCH_S + 60} for each in places[3:]))
    table = exported(state, tmp_path)
    assert table[["list_id", "user_id", "propensity"]].drop_duplicates().to_numpy().tolist() == [[list_id, "user-1", 1]]
    assert (table["poi_id"].tolist(), table["position"].tolist()) == (places, [1, 2, 3, 4, 5])
    outcomes = {name: table["position"][table[name]].tolist() for name in ("shown", "tapped", "dismissed", "visited")}
    assert outcomes == {"shown": [1, 2, 3, 4], "tapped": [2], "dismissed": [1], "visited": [4]}
    assert (tmp_path / "feedback.csv").stat().st_mode & 0o077 == 0


def test_feedback_on_another_replicas_list_shows_in_its_very_next_answer_and_outlasts_a_switch(client, other_run):
    other, request = client.call(Replica.start(client.graph)), {"user_id": "user-1", "at": LUNCH_S, "suggest": True}
    (answer,) = client.call(other.recommend_many([request]))
    client.feedback(answer["list_id"], dismissed=[gone := answer["recommendations"][0]["poi_id"]]).raise_for_status()
    assert client.call(other.recommend_many([request | {"among": [gone]}]))[0]["recommendations"] == []
    client.switch(other_run).raise_for_status()
    assert [client.suggested(user, among=gone)[1] for user in ("user-1", "stranger")] == [[], [gone]]


def test_a_batch_with_an_unknown_list_or_place_is_refused_whole(client):
    list_id, places = client.suggested("user-1")
    good = {"list_id": list_id, "dismissed": places}
    for bad, status, words in [
        ({"list_id": "nonsense"}, 404, "There is no list 'nonsense'"),
        ({"list_id": list_id, "tapped": ["elsewhere"]}, 422, "'elsewhere' was not in the list"),
        ({"list_id": list_id, "taped": places}, 422, "taped"),
    ]:
        refusal = client.post("/v1/feedback", json={"feedback": [good, bad]})
        assert (refusal.status_code, refusal.json()["row"], words in refusal.json()["detail"]) == (status, 1, True)
    assert client.suggested("user-1")[1] == places


def test_an_erased_users_lists_are_gone_from_the_disk_and_stay_gone_after_a_restore(saved_run, state, tmp_path):
    with service(saved_run, state) as client:
        lists = {user: client.suggested(user) for user in ("secret-browser", "user-2")}
        for list_id, places in lists.values():
            client.feedback(list_id, shown=places).raise_for_status()
        waiting, _ = client.suggested("secret-browser")
        back_up(state, tmp_path / "backup")
        assert on_disk(state, "secret-browser")
        client.delete("/v1/users/secret-browser").raise_for_status()
        assert not on_disk(state, "secret-browser")
        assert client.feedback(waiting, shown=[]).status_code == 404
        client.settled()
        assert len(next(iter(client.learner_loop.learners.values())).feedback_loop.replay) == 1
    restore(tmp_path / "backup", state)
    assert not on_disk(state, "secret-browser")
    assert set(exported(state, tmp_path)["user_id"]) == {"user-2"}


def test_lists_are_deleted_after_two_days_without_feedback_and_after_ninety_with(client, state, tmp_path, monkeypatch):
    def stored_after(days):
        monkeypatch.setattr(time, "time", lambda: now_s + days * 86_400)
        client.call(client.graph.keep_house(snapshot_now=True))
        return [each for (each,) in client.graph._store._db.execute("SELECT list_id FROM lists ORDER BY rowid")]

    now_s, (list_id, places), (ignored, _) = time.time(), client.suggested("user-1"), client.suggested("user-2")
    client.feedback(list_id, dismissed=places[:1])
    assert [stored_after(days) for days in (1.9, 2.1, 89)] == [[list_id, ignored], [list_id], [list_id]]
    assert stored_after(91) == []
    client.call(client.replica.current()).reranker.clock = time.time
    assert client.suggested("user-1")[1] == places
    assert not on_disk(state / "snapshot", list_id)


def test_suggestions_go_on_while_the_disk_is_full_and_their_feedback_works_afterwards(client, monkeypatch):
    def full(lists):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(client.graph._store.lists, "add", full)
        list_id, places = client.suggested("user-1")
    client.feedback(list_id, dismissed=places[:1]).raise_for_status()
    assert places[0] not in client.suggested("user-1")[1]


def test_the_service_learns_what_is_tapped_and_keeps_it_through_a_restart_and_a_switch(saved_run, other_run, state):
    def ask(hours=0):
        requests = [{"user_id": f"user-{n}", "at": LUNCH_S + 3600 * hours, "suggest": True} for n in range(40)]
        return client.post("/v1/recommendations", json={"requests": requests}).json()["answers"]

    def gap():
        """Between the tap chances of restaurants and of the rest, for someone who has given no feedback."""
        client.settled()
        places = client.get(f"/v1/recommendations?user_id=user-45&suggest=true&at={LUNCH_S}&k=50").json()[
            "recommendations"
        ]
        means = pd.DataFrame(places).groupby(lambda n: places[n]["category"] == "Restaurant")["tap_chance"].mean()
        return means[True] - means[False]

    with service(saved_run, state) as client:
        for day in range(12):
            rows = [
                {
                    "list_id": each["list_id"],
                    "shown": [place["poi_id"] for place in each["recommendations"]],
                    "tapped": [p["poi_id"] for p in each["recommendations"] if p["category"] == "Restaurant"],
                }
                for each in ask(24 * day)
            ]
            client.post("/v1/feedback", json={"feedback": rows}).raise_for_status()
        assert (learned := gap()) > 0.3
        assert client.metrics()["nextstop_feedback_updates_total", "taken"] > 0
    with service(saved_run, state) as client:
        assert gap() == pytest.approx(learned)
        client.switch(other_run).raise_for_status()
        wait_for(lambda: client.status()["feedback_updates"]["taken"])
        assert gap() > 0.3


def test_a_list_that_reaches_the_graph_actor_after_its_users_erasure_is_not_stored(client, state):
    late = given_list("secret-browser", ["place-1"], [0], given_s=time.time())
    client.delete("/v1/users/secret-browser").raise_for_status()
    client.call(client.graph.keep_lists([late]))
    assert not on_disk(state, "secret-browser")


def test_one_who_only_browsed_leaves_the_replicas_when_they_are_forgotten_from_the_served_run(model, state, tmp_path):
    answer = model.recommend("browser", at=LUNCH_S, suggest=True)
    model.feedback(answer["list_id"], shown=ids(answer))
    model.save(run := tmp_path / "run")
    with service(run, state) as client:
        assert list(client.call(client.replica.current()).reranker.engagement.users) == ["browser"]
        forget(run, "browser")
        client.switch(run).raise_for_status()
        assert not client.call(client.replica.current()).reranker.engagement.users
