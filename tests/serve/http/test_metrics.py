import asyncio
import time

import pytest

from builders import experience_of, quick_config
from nextstop import Recommender
from nextstop.baselines.next_place.counting import MostVisited
from nextstop.learning import Agent
from nextstop_serve.online.replica import Replica
from service import row, rows_of, service

ASK = "GET", "/v1/recommendations"


def test_requests_are_counted_and_timed_by_route_and_hold_no_id(client):
    for query in "user_id=secret", "user_id=secret", "k=0":
        client.get(f"/v1/recommendations?{query}")
    client.get("/v1/users/secret")
    client.request("SECRET", "/secret")
    client.request("PATCH", "/secret")
    metrics = client.metrics()
    assert (metrics["nextstop_requests_total", *ASK, "200"], metrics["nextstop_requests_total", *ASK, "422"]) == (2, 1)
    errors = {key[1:] for key in metrics if key[0] == "nextstop_request_errors_total"}
    assert errors == {(*ASK, "422"), ("GET", "/v1/users/{user_id}", "404"), ("other", "other", "404")}
    assert metrics["nextstop_request_duration_seconds_count", *ASK] == 3
    assert metrics["nextstop_request_duration_seconds_sum", *ASK] > 0
    assert "secret" not in str(metrics).lower()


def test_they_are_summed_over_replicas_and_a_replica_that_lags_shows(client):
    async def stop():
        other.task.cancel()
        await asyncio.wait([other.task])

    other = client.call(Replica.start(client.graph))
    other.traffic.add(*ASK, 200, 0.3)
    client.recommended("user-1")
    metrics = client.metrics()
    assert (metrics["nextstop_requests_total", *ASK, "200"], metrics["nextstop_replicas",]) == (2, 2)
    assert metrics["nextstop_request_duration_seconds_sum", *ASK] > 0.3

    client.call(stop())
    client.check_in(*(row(minute=minute) for minute in range(5)))
    metrics = client.metrics()
    assert metrics["nextstop_replica_lag", other._name] == 5
    assert metrics["nextstop_requests_total", *ASK, "200"] == 2


def test_the_age_of_the_last_check_in_goes_by_its_time(client):
    client.check_in(row() | {"timestamp": time.time() - 1000})
    assert 1000 <= client.metrics()["nextstop_last_checkin_age_seconds",] < 1300


def test_live_accuracy_stands_beside_that_of_most_visited_and_verdicts_are_counted(city, state, tmp_path):
    experience_of(agent := Agent.untrained(quick_config()), city[:1000])
    Recommender(agent).save(tmp_path / "run")
    (baseline := MostVisited()).fit(city[:1000])
    known = [each for each in city[1000:1800] if each.user_id in agent.graph.users]
    hits = []
    for checkin in known:
        hits.append(next(iter(baseline.rank(checkin.user_id, 0))) == checkin.place.poi_id)
        baseline.learn(checkin)

    with service(tmp_path / "run", state) as client:
        client.check_in(*(each for each in rows_of(city[1000:1800]) if each["user_id"] in agent.graph.users))
        status, metrics = client.settled(), client.metrics()
    assert metrics["nextstop_most_visited_acc_at_1",] == pytest.approx(sum(hits) / len(hits))
    assert metrics["nextstop_live_acc_at_1",] == status["live_accuracy"]["acc@1"]
    curve = status["accuracy_curve"]
    assert (len(curve), curve[-1]["scored"]) == (len(hits) // 100, len(hits))
    assert curve[0]["most_visited"] == pytest.approx(sum(hits[: curve[0]["scored"]]) / curve[0]["scored"])
    taken, refused = (metrics["nextstop_weight_updates_total", outcome] for outcome in ("taken", "refused"))
    assert taken == int(status["model_version"].rpartition("+")[2]) - agent.revision
    assert taken + refused >= 2
