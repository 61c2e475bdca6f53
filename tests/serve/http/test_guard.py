import asyncio
import hashlib

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nextstop_serve.http.app import create_app
from nextstop_serve.http.schemas import MAX_BODY_BYTES, MAX_CHECKINS
from nextstop_serve.refusal import unavailable
from service import row, service

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def client(saved_run, tmp_path_factory):
    with service(saved_run, tmp_path_factory.mktemp("live")) as running:
        yield running


def from_afar(client, key, path, **headers):
    """The status that a caller on another machine would get. No socket is involved."""
    app = create_app(client.replica, key and hashlib.sha256(key.encode()).hexdigest())

    async def get():
        transport = httpx.ASGITransport(app, client=("192.0.2.1", 1))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as remote:
            return (await remote.get(path, headers=headers)).status_code

    return client.call(get())


@pytest.mark.parametrize(
    ("key", "path", "headers", "status"),
    [
        ("secret", "/v1/status", {"Authorization": "Bearer secret"}, 200),
        ("secret", "/v1/status", {"Authorization": "Bearer wrong"}, 401),
        ("secret", "/v1/status", {"Authorization": "secret"}, 401),
        ("secret", "/v1/users?key=secret", {}, 401),
        ("secret", "/healthz", {}, 200),
        (None, "/v1/status", {}, 403),
    ],
)
def test_other_machines_need_the_key_for_v1(client, key, path, headers, status):
    assert from_afar(client, key, path, **headers) == status


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
    ],
)
def test_a_page_from_another_origin_can_neither_read_nor_write(client, headers):
    before = client.status()["live_checkins"]
    for answer in (
        client.get("/v1/users", headers=headers),
        client.post("/v1/checkins", json={"checkins": [row()]}, headers=headers),
    ):
        assert answer.status_code == 403
        assert "access-control-allow-origin" not in answer.headers
    assert client.status()["live_checkins"] == before


def test_the_servers_own_page_may_read_and_nothing_may_be_cached(client):
    answer = client.get("/v1/users", headers={"Origin": str(client.base_url), "Sec-Fetch-Site": "same-origin"})
    assert (answer.status_code, answer.headers["cache-control"]) == (200, "no-store")


def test_a_body_past_the_limit_is_refused_with_or_without_a_stated_length(client):
    body = b" " * MAX_BODY_BYTES + b"{}"
    assert client.post("/v1/checkins", content=body, headers=JSON).status_code == 413
    assert client.post("/v1/checkins", content=iter([body]), headers=JSON).status_code == 413


def test_other_limits_are_refused(client):
    assert "at most 5000" in client.try_check_in(*[row()] * (MAX_CHECKINS + 1)).json()["detail"]
    for query in "user_id=u&k=1001", f"user_id={'u' * 257}", "user_id=u&near=1,1&radius_km=inf", "k=1":
        assert client.get(f"/v1/recommendations?{query}").status_code == 422


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\xff",
        b"[" * 100_000,
        b'{"checkins": [{"user_id": "\\ud800", "poi_id": "place-1", "timestamp": 1737961200}]}',
        b'{"checkins": [{"user_id": "u", "poi_id": "place-1", "timestamp": NaN}]}',
        b'{"checkins": [{"user_id": "u", "poi_id": "p", "timestamp": 1737961200, "latitude": NaN, "longitude": 1}]}',
        b'{"checkins": [{"user_id": "u", "poi_id": "place-1", "timestamp": 1737961200, "\\ud800": 1}]}',
    ],
    ids=range(7),
)
def test_a_broken_body_is_the_callers_fault(client, body):
    assert client.post("/v1/checkins", content=body, headers=JSON).status_code in (400, 422)


def test_a_failure_is_logged_by_route_template_without_the_id(client, monkeypatch, caplog):
    monkeypatch.setattr("nextstop.graph.graph.Graph.checkins_of", lambda graph, user_id: {}[user_id])
    assert client.get("/v1/users/" + "private-id").status_code == 500
    client.status()  # the answer is sent first, and the log written before the next request is served
    (record,) = (record for record in caplog.records if record.levelname == "ERROR")
    assert "GET /v1/users/{user_id} failed with KeyError" in record.message
    assert "private-id" not in record.message


def test_reads_that_may_lack_a_write_get_503_while_the_graph_actor_is_away_and_recover(client, monkeypatch):
    async def away(*_):
        await asyncio.sleep(0.01)
        raise unavailable()

    with monkeypatch.context() as patch:
        patch.setattr("nextstop_serve.online.replica._PATIENCE_S", 0.1)
        patch.setattr(client.graph, "changes", away)
        assert client.recommended("user-1")  # no write can have been acknowledged
        assert client.get("/healthz").status_code == 503
        client.graph._pulse.beat()
        assert client.get("/v1/recommendations?user_id=user-1").status_code == 503
    assert client.recommended("user-1")


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_no_request_derived_from_the_spec_fails_the_server(client, mode):
    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) == 19

    @settings(max_examples=150, suppress_health_check=list(HealthCheck))
    @given(st.one_of(each.as_strategy(mode) for each in operations if each.body or each.query or each.path_parameters))
    def check(case):
        assert case.call(base_url=str(client.base_url)).status_code < 500

    check()


@pytest.mark.parametrize(
    ("peer", "forwarded", "local", "status"),
    [
        ("127.0.0.1", ["127.0.0.1"], (), 200),
        ("127.0.0.1", ["192.0.2.1"], (), 403),
        ("127.0.0.1", ["192.0.2.1", "::1"], (), 403),
        ("127.0.0.1", ["127.0.0.1, 192.0.2.1"], (), 403),
        ("10.0.0.1", ["127.0.0.1"], ["10.0.0.1"], 200),  # the head's HAProxy, to a replica on a worker
        ("10.0.0.2", ["127.0.0.1"], ["10.0.0.1"], 403),
        ("127.0.0.1", [], None, 403),  # behind a proxy that does not say
    ],
)
def test_without_a_key_every_address_on_the_way_must_be_local(client, peer, forwarded, local, status):
    async def get():
        transport = httpx.ASGITransport(create_app(client.replica, None, local), client=(peer, 1))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as remote:
            return await remote.get("/v1/status", headers=[("X-Forwarded-For", each) for each in forwarded])

    assert client.call(get()).status_code == status
