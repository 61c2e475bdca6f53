import pytest

from nextstop.errors import NextstopError
from nextstop_serve.keys import check_keys
from service import row, service
from waiting import wait_for


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    path = tmp_path_factory.mktemp("keys") / "keys"
    path.write_text("\ufeff# ours\r\napp phone  # since May\r\n\r\nadmin: desk\r\n")
    return path


@pytest.fixture(scope="module")
def client(saved_run, tmp_path_factory, keys):
    with service(saved_run, tmp_path_factory.mktemp("live"), key="from-the-environment", keys=keys) as running:
        yield running


def status(client, key, method="GET", path="/v1/categories", body=None):
    return client.request(method, path, json=body, headers={"Authorization": f"Bearer {key}"}).status_code


def test_an_apps_key_opens_only_asking_checking_in_and_feedback(client):
    routes = [
        (method.upper(), path)
        for path, methods in client.get("/openapi.json").json()["paths"].items()
        for method in methods
    ]
    ids = {"poi_id": client.recommended("stranger")[0], "user_id": "user-1"}
    opened = {
        each for each in routes if "/v1" in each[1] and status(client, "phone", each[0], each[1].format(**ids)) != 403
    }
    assert opened == {
        *(
            ("GET", f"/v1/{path}")
            for path in ("recommendations", "categories", "places/{poi_id}", "places/{poi_id}/similar")
        ),
        *(("POST", f"/v1/{path}") for path in ("recommendations", "checkins", "feedback")),
    }
    assert [status(client, key, path="/v1/status") for key in ("desk", "from-the-environment", "x")] == [200, 200, 401]


def test_an_apps_key_cannot_read_a_home(client):
    home = row(poi_id="home/similar", latitude=45.07, longitude=9.36, category="Home")
    assert status(client, "phone", "POST", "/v1/checkins", {"checkins": [home]}) == 200
    assert [status(client, key, path="/v1/places/home%2Fsimilar") for key in ("phone", "desk")] == [403, 200]


def test_keys_rotate_while_it_runs_and_a_broken_file_opens_nothing(saved_run, state, tmp_path):
    def comes_to(expected):
        wait_for(lambda: [status(client, key) for key in ("old", "new", "x")] == expected, 30)

    (keys := tmp_path / "keys").write_text("app old")
    with service(saved_run, state, keys=keys) as client:
        comes_to([200, 401, 401])
        keys.write_text("app new\nold")
        comes_to([401, 200, 401])
        keys.unlink()
        comes_to([401, 401, 401])


@pytest.mark.parametrize(
    ("content", "message"),
    [("app a\nroot secret", "line 2 of"), ("# none", "has no key"), ("admin = ", "line 1"), ("admin #old", "line 1")],
)
def test_a_bad_file_is_refused_at_the_start_without_showing_a_key(tmp_path, content, message):
    (tmp_path / "keys").write_text(content)
    with pytest.raises(NextstopError, match=message) as refusal:
        check_keys(tmp_path / "keys")
    assert "secret" not in str(refusal.value)
