import asyncio
import time
from urllib.parse import quote

import pytest

from builders import ids
from nextstop.answers import Request
from nextstop_serve.online.replica import Replica
from service import row, rows_of

AT = "2025-01-27T09:00:00+01:00"
HERE = {"latitude": 45.1, "longitude": 9.4}


def test_the_service_answers_as_the_library_does(client, model):
    filters = {"k": 3, "at": AT, "near": "45.1,9.4", "radius_km": 4, "category": "Bar", "new_only": True}
    assert client.get("/v1/recommendations", params={"user_id": "user-1", **filters}).json() == model.recommend(
        "user-1", **filters
    )
    assert client.get(f"/v1/recommendations?user_id=user-2&at={AT}").json() == model.recommend("user-2", at=AT)


def test_requests_scored_as_one_batch_each_get_their_own_answer(client, model):
    requests = [Request(f"user-{n}", k, AT) for n, k in enumerate([3, 10, 150, 150, 1, 5])]
    requests.insert(2, Request("user-1", 0))

    async def together():
        return await asyncio.gather(*map(client.replica.recommend, requests), return_exceptions=True)

    answers = client.call(together())
    assert "k must be" in str(answers.pop(2))
    del requests[2]
    for request, answer in zip(requests, answers, strict=True):
        alone = model.recommend(request.user_id, request.k, at=AT)["recommendations"]
        assert [each["poi_id"] for each in answer["recommendations"]] == [each["poi_id"] for each in alone]


def test_every_write_shows_in_the_very_next_answer_of_another_replica(client):
    other = client.call(Replica.start(client.graph))

    def asked(**filters):
        answer = client.call(other.recommend(Request("new user", **filters)))
        return answer["known_user"], [each["poi_id"] for each in answer["recommendations"]]

    client.check_in(row("new user", "new place", category="Zoo", **HERE))
    assert asked(category="Zoo") == (True, ["new place"])
    client.put("/v1/places/new place", json={"closed": True})
    assert asked(category="Zoo") == (True, [])
    client.put("/v1/places/new place", json={"closed": False, "category": "Farm"})
    assert asked(category="Farm") == (True, ["new place"])
    client.delete("/v1/users/new user")
    assert asked(among=["new place"]) == (False, [])
    other.task.get_loop().call_soon_threadsafe(other.task.cancel)


def test_a_retry_counts_once_and_a_second_visit_twice(client, city):
    assert client.check_in(row(), row(), row(minute=1)).json() == {"accepted": 2, "duplicates": 1}
    assert client.check_in(row(timestamp="2025-01-27T08:00:00+01:00")).json() == {"accepted": 0, "duplicates": 1}
    assert client.check_in(*rows_of(city[-2:])).json() == {"accepted": 0, "duplicates": 2}  # the run has these
    assert client.status()["live_checkins"] == 2


def test_a_late_check_in_takes_its_place_by_time_and_is_not_scored(client):
    client.check_in(*(row("u", f"place-{minute}", minute) for minute in (1, 3, 2)))
    checkins = client.get("/v1/users/u").json()["checkins"]
    assert [(each["poi_id"], each["timestamp"]) for each in checkins] == [
        (f"place-{minute}", f"2025-01-27T08:0{minute}:00+01:00") for minute in (3, 2, 1)
    ]
    assert client.settled()["live_accuracy"]["scored"] == 2


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (lambda: row(timestamp=time.time() + 330), "future"),
        (lambda: row(poi_id="unknown"), "no position"),
        (lambda: row(latitude=45.0), "position"),
        (lambda: row(user_id="x" * 257), "user_id"),
        (lambda: row(latitude=True, longitude=True), "latitude"),
        (lambda: row(privat=True), "privat"),
        (lambda: {"user_id": "u"}, "poi_id"),
    ],
)
def test_one_bad_row_refuses_the_batch_and_is_named(client, bad, cause):
    answer = client.try_check_in(row(timestamp=time.time() + 270), bad())
    assert (answer.status_code, answer.json()["row"]) == (422, 1)
    assert answer.json()["detail"].startswith("checkins[1]: ")
    assert cause in answer.json()["detail"]
    assert client.status()["live_checkins"] == 0


def test_a_place_met_earlier_in_the_batch_needs_no_coordinates(client):
    assert client.check_in(row(poi_id="new", **HERE), row("user-2", "new")).json()["accepted"] == 2


def test_an_added_place_is_offered_at_once_and_a_misspelt_one_is_not_found(client):
    assert client.put("/v1/places/zoo", json={"closed": True}).status_code == 404
    answer = client.put("/v1/places/zoo", json={"category": "Zoo", "private": False, **HERE})
    assert answer.json()["category"] == "Zoo"
    assert client.recommended("stranger", category="zoo") == ["zoo"]


@pytest.mark.parametrize("user_id", ["a/b", "two\nlines", "50% é?#", "007"])
def test_any_id_can_be_found_read_and_erased(client, user_id):
    client.check_in(row(user_id))
    path = f"/v1/users/{quote(user_id, safe='')}"
    assert client.get("/v1/users", params={"prefix": user_id[:2]}).json() == {"users": [user_id]}
    assert client.get(path).json()["user_id"] == user_id
    assert client.delete(path).json() == {"user_id": user_id, "known_user": True}
    assert client.get(path).status_code == 404


def test_nothing_outside_v1_names_a_user(client):
    client.check_in(row())
    pages = {path: client.get(path).raise_for_status().text for path in ("/", "/healthz", "/metrics", "/openapi.json")}
    assert "nextstop_live_checkins 1.0" in pages["/metrics"]
    assert not any("user-1" in page for page in pages.values())


def test_lists_repeat_their_parameter_and_a_batch_answers_as_single_requests_do(client, model):
    options = {"at": "2025-01-27T13:00+01:00", "near": "45.1,9.4", "near_km": 2, "suggest": True, "open_only": True}
    options |= {"category": ["Bar", "Restaurant"], "exclude_category": ["Bar"], "exclude": ["place-1", "place-2"]}
    requests = [
        {"user_id": "user-1", **options},
        {"user_id": "user-2", "at": AT, "among": client.recommended("user-2")},
    ]
    alone = [client.get("/v1/recommendations", params=request).json() for request in requests]
    assert alone == [model.recommend(**requests[0]) | {"list_id": alone[0]["list_id"]}, model.recommend(**requests[1])]
    assert all(answer["recommendations"] for answer in alone)
    many = client.post("/v1/recommendations", json={"requests": requests * 100}).json()["answers"]
    assert list(map(ids, many)) == list(map(ids, alone)) * 100


def test_a_bad_request_in_a_batch_is_named_by_its_row(client):
    for bad in (
        {"user_id": "a", "category": "Baar"},
        {"user_id": "a", "near": {"lat": 1}},
        {"user_id": "a", "at": []},
        {},
        7,
    ):
        refused = client.post("/v1/recommendations", json={"requests": [{"user_id": "a"}, bad]})
        assert (refused.status_code, refused.json()["row"], refused.json()["detail"][:12]) == (422, 1, "requests[1]:")


def test_places_and_categories_can_be_read_and_show_a_write_at_once(client, model):
    assert client.get("/v1/categories").json() == model.categories()
    public = client.recommended("stranger")[0]
    assert client.get(f"/v1/places/{public}/similar?k=3").json() == model.similar(public, 3)
    assert [client.get(f"/v1/places/none{path}").status_code for path in ("", "/similar")] == [404, 404]
    assert client.put("/v1/places/a%2Fsimilar", json=HERE | {"opening_hours": "never ever"}).status_code == 422
    client.put("/v1/places/a%2Fsimilar", json=HERE | {"opening_hours": "Mo off", "private": False})
    found = client.get("/v1/places/a%2Fsimilar").json()
    assert (found["poi_id"], found["opening_hours"], found["offered"]) == ("a/similar", "Mo off", True)
    assert client.recommended("stranger", at=AT, among="a/similar") == ["a/similar"]
    assert client.recommended("stranger", at=AT, among="a/similar", open_only=True) == []
