"""Many places at once, and what a refused batch says."""

import pytest

from service import row, service

HERE = {"latitude": 45.07, "longitude": 9.36}


def test_places_are_added_together_and_each_says_why_it_is_not_offered(saved_run, state):
    places = [
        {"poi_id": "open", "private": False, **HERE},
        {"poi_id": 7, "category": "Bar", **HERE},
        {"poi_id": "open", "name": "Pier"},
    ]
    with service(saved_run, state, crash=True) as client:
        answer = client.post("/v1/places", json={"places": places}).raise_for_status().json()
        assert [(each["poi_id"], each["offered"]) for each in answer["places"]] == [
            ("open", True),
            ("7", False),
            ("open", True),
        ]
        assert "0 of the 3 visitors" in answer["places"][1]["why"]
        assert "0 of the 5 visitors" in client.put("/v1/places/single", json=HERE).json()["why"]
        assert client.recommended("stranger", among=["open", "7"]) == ["open"]
    with service(saved_run, state) as client:
        assert client.get("/v1/places/open").json()["name"] == "Pier"


def test_a_catalogue_may_be_larger_than_other_bodies(client):
    places = [{"poi_id": n, "name": "x" * 1000, **HERE} for n in range(2500)]
    assert client.post("/v1/places", json={"places": places}).json()["accepted"] == 2500
    assert client.post("/v1/places", json={"places": [{"poi_id": 1}] * 20_001}).status_code == 422


@pytest.mark.parametrize(
    ("path", "name", "good", "bad"),
    [
        ("checkins", "checkins", row(), [row() | {"timestamp": "2999-01-01"}, row(privat=True), row(poi_id="unknown")]),
        ("checkins/remove", "checkins", row(), [row() | {"timestamp": "soon"}, {"user_id": "u"}, row(user_id=" ")]),
        (
            "places",
            "places",
            {"poi_id": "new", **HERE},
            [{"poi_id": "unknown"}, {"name": "x"}, {"poi_id": 1, "latitude": 1}],
        ),
        ("recommendations", "requests", {"user_id": "u"}, [{"user_id": "u", "k": 0}, {}, {"user_id": "u", "x": 1}]),
        ("feedback", "feedback", None, [{"list_id": "unknown"}, {"tapped": []}, {"list_id": "gone"}]),
    ],
)
def test_a_refused_batch_names_every_bad_row_and_changes_nothing(client, path, name, good, bad):
    good, before = good or {"list_id": (given := client.suggested("user-1"))[0], "shown": given[1]}, client.settled()
    answer = client.post(f"/v1/{path}", json={name: [good, *bad, good, "no row"]})
    assert (answer.status_code, answer.json()["row"]) == (422, 1)
    assert [each["row"] for each in answer.json()["rows"]] == [1, 2, 3, 5]
    assert answer.json()["detail"].startswith(f"{name}[1]: {answer.json()['rows'][0]['detail']}")
    assert client.settled() == before


def test_every_example_body_in_the_docs_works_as_it_is(client):
    api, tried = client.get("/openapi.json").json(), 0
    for path, methods in api["paths"].items():
        for method, operation in ((method, each) for method, each in methods.items() if "requestBody" in each):
            name = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
            (example,), tried = api["components"]["schemas"][name]["examples"], tried + 1
            client.request(method, path.format(poi_id="example-cafe"), json=example).raise_for_status()
    assert tried == 7
