import pytest

from service import row, service


@pytest.fixture(scope="module")
def client(saved_run, tmp_path_factory):
    with service(saved_run, tmp_path_factory.mktemp("live")) as running:
        yield running


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ("newonly=true", "Did you mean `new_only`?"),
        ("NEW-ONLY=true", "Did you mean `new_only`?"),
        ("radius=1", "Did you mean `radius_km`?"),
        ("lat=45.1&lon=9.4", "Did you mean `near`, as in near=40.72,-74.00?"),
        ("longitude=9.4", "Did you mean `near`"),
        ("colour=red", "takes user_id, k, at, near, near_km, radius_km, category,"),
        ("new_only=true&new_only=false", "new_only: It is given twice."),
        ("user_id=user-2", "user_id: It is given twice."),
    ],
)
def test_a_filter_that_would_be_dropped_is_refused_with_advice(client, query, advice):
    answer = client.get(f"/v1/recommendations?user_id=user-1&{query}")
    assert answer.status_code == 422
    assert advice in answer.json()["detail"]


def test_every_v1_route_knows_the_parameters_in_its_spec_and_no_other(client):
    paths = client.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if path.startswith("/v1")]
    assert len(routes) >= 8
    for method, path in routes:
        known = {each["name"]: 1 for each in paths[path][method].get("parameters", []) if each["in"] == "query"}
        url = path.format(user_id="user-1", poi_id="place-1")
        answer = client.request(method, url, params=known | {"dry_run": 1}, json={})
        assert answer.status_code == 422
        assert answer.json()["detail"].startswith("dry_run: There is no such parameter.")
    assert client.get("/v1/users/user-1").is_success  # so the refused erasure did nothing


def test_an_empty_prefix_a_spare_ampersand_and_parameters_outside_v1_pass(client):
    for url in "/v1/users?prefix=", "/v1/recommendations?user_id=user-1&", "/v1/status?", "/healthz?probe=1", "/?a=b":
        assert client.get(url).status_code == 200


def test_an_unknown_key_beside_the_check_ins_is_refused(client):
    answer = client.post("/v1/checkins", json={"checkins": [row()], "private": True})
    assert (answer.status_code, answer.json()["detail"].partition(":")[0]) == (422, "private")
    assert client.status()["live_checkins"] == 0


def test_a_parameter_without_a_value_is_one_that_was_not_given(client):
    url = "/v1/recommendations?user_id=user-1&at=2025-01-28T08:00"
    assert client.get(f"{url}&k=&near=&radius_km=&category=&new_only=").json() == client.get(url).json()
