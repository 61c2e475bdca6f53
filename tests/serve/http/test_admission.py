import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from service import row, service
from stalling import stalled_uploads
from waiting import wait_for


@pytest.fixture(scope="module")
def client(saved_run, tmp_path_factory):
    with service(saved_run, tmp_path_factory.mktemp("live")) as running:
        yield running


@pytest.fixture
def held(client, monkeypatch):
    """Check-ins and erasures wait in the graph actor until `held.release()`. `held.count` of them have come."""
    gate = asyncio.Event()

    class Held:
        count = 0

        def release(self):
            client.replica.task.get_loop().call_soon_threadsafe(gate.set)

    def after_the_gate(write):
        async def call(*arguments):
            held.count += 1
            await gate.wait()
            return await write(*arguments)

        return call

    held = Held()
    monkeypatch.setattr(client.graph, "check_in", after_the_gate(client.graph.check_in))
    monkeypatch.setattr(client.graph, "erase", after_the_gate(lambda _: asyncio.sleep(0, False)))
    yield held
    held.release()


def test_a_stalled_upload_is_answered_and_closed(client, monkeypatch):
    monkeypatch.setattr("nextstop_serve.http.deadlines.UPLOAD_S", 0.1)
    with stalled_uploads(client, 1) as (upload,), upload.makefile("rb") as answer:
        head, _, body = answer.read().partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 408")
    assert "Nothing was written" in json.loads(body)["detail"]


def test_a_write_too_many_is_refused_until_an_upload_hangs_up(client, monkeypatch, caplog):
    monkeypatch.setattr("nextstop_serve.http.admission.MAX_WRITES", 3)
    with stalled_uploads(client, 3):
        wait_for(lambda: client.try_check_in().status_code == 503)
        assert client.try_check_in().headers["retry-after"] == "1"
        assert client.recommended("user-1")
    wait_for(lambda: client.try_check_in().is_success)
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_a_hundred_slow_erasures_are_all_admitted_and_outlast_a_check_ins_deadline(client, held, monkeypatch):
    monkeypatch.setattr("nextstop_serve.http.deadlines.WRITE_S", 0.01)
    with ThreadPoolExecutor(100) as pool, type(client)(base_url=client.base_url, timeout=60, trust_env=False) as other:
        erasures = [pool.submit(other.delete, f"/v1/users/{number}") for number in range(100)]
        wait_for(lambda: held.count == 100)
        assert client.recommended("user-1")
        assert client.try_check_in().status_code == 503
        held.release()
        assert {each.result().status_code for each in erasures} == {200}


def test_a_write_past_its_deadline_keeps_its_room_and_completes(client, held, monkeypatch):
    monkeypatch.setattr("nextstop_serve.http.admission.MAX_WRITES", 1)
    with monkeypatch.context() as patch:
        patch.setattr("nextstop_serve.http.deadlines.WRITE_S", 0.05)
        answer = client.try_check_in(row("late"))
    assert (answer.status_code, answer.headers["retry-after"]) == (503, "1")
    assert "may still complete, and it is safe to send again" in answer.json()["detail"]
    assert "did not take this request" in client.try_check_in(row("other")).json()["detail"]
    held.release()
    wait_for(lambda: client.get("/v1/users/late").is_success)
    wait_for(lambda: client.try_check_in().is_success)
    assert client.check_in(row("late")).json() == {"accepted": 0, "duplicates": 1}


@pytest.mark.parametrize(("path", "call"), [("/v1/status", "status"), ("/metrics", "health")])
def test_a_read_that_the_graph_actor_never_answers_gets_503(client, monkeypatch, path, call):
    monkeypatch.setattr("nextstop_serve.http.deadlines.READ_S", 0.05)
    monkeypatch.setattr(client.graph, call, asyncio.Future)
    answer = client.get(path)
    assert (answer.status_code, answer.headers["retry-after"]) == (503, "1")


def test_every_error_is_json(client, monkeypatch):
    for call in "status", "edit":
        monkeypatch.setattr(client.graph, call, None)
    answers = [
        client.get("/nowhere"),
        client.get("/page/nothing.js"),
        client.put("/v1/recommendations"),
        client.post("/page/index.html"),
        client.post("/v1/checkins", content=iter([b" " * 3_000_000])),
        client.get("/v1/status"),
        client.put("/v1/places/place-1", json={}),
    ]
    assert [answer.status_code for answer in answers] == [404, 404, 405, 405, 413, 500, 500]
    assert all(isinstance(answer.json()["detail"], str) for answer in answers)
