import contextlib
import random
import sqlite3
import stat

import pytest

from builders import checkin, place
from nextstop import NextstopError
from nextstop.checkins.records import Place
from nextstop_serve.store import Store


def opened(state):
    return contextlib.closing(Store(state))


def test_all_that_was_stored_comes_back_in_order(state):
    first, edit = checkin("u", place("a", name="Café '; --", private=True), 0.123, -5), Place("a", closed=False)
    with opened(state) as store:
        store.add_checkins([first, checkin("gone", "a", 1)])
        store.add_edit(edit)
        store.erase("gone", [])
        store.add_checkins([checkin("gone", "b", 2)])
        assert {stat.S_IMODE(path.stat().st_mode) for path in (state, *state.iterdir())} == {0o600, 0o700}
    with opened(state) as store:
        *before, erasure, last = store.since(0)
        assert (before, erasure.user_hash, last) == ([first, edit], store.hash("gone"), checkin("gone", "b", 2))
        assert (store.checkins, store.last, list(store.since(4))) == (2, 5, [last])


def test_an_erasure_takes_no_place_from_under_another_users_check_in(state):
    with opened(state) as store:
        store.add_checkins([checkin("expired", "flat", 0), checkin("gone", "flat", 1)])
        store.erase("gone", ["flat"])
        assert next(store.since(0)) == checkin("expired", "flat", 0)


def test_no_byte_of_an_erased_user_stays_in_the_files(state):
    """With this many rows, SQLite's `secure_delete` alone leaves some of them in pages that were split."""
    users, choose = [f"person-{n:03}" for n in range(300)], random.Random(0).choice
    with opened(state) as store:
        store.add_checkins([checkin(choose(users), str(n % 997), n) for n in range(20_000)])
        for user in users[:100]:
            store.erase(user, [])
        store.scrub()
        content = b"".join(path.read_bytes() for path in state.iterdir())
    assert [user for user in users if user.encode() in content] == users[100:]


def test_two_servers_cannot_share_a_folder(state, monkeypatch):
    monkeypatch.setattr("nextstop_serve.store._LOCK_WAIT_S", 0)
    with opened(state), pytest.raises(NextstopError, match="Another server"):
        Store(state)


def test_a_newer_or_damaged_state_is_refused_and_left_alone(state):
    Store(state).close()
    with contextlib.closing(sqlite3.connect(state / "live.sqlite3")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(NextstopError, match="Upgrade Nextstop"):
        Store(state)
    (state / "live.sqlite3").write_text("not a database" * 99)
    with pytest.raises(NextstopError, match="Cannot open"):
        Store(state)
    assert (state / "live.sqlite3").read_text() == "not a database" * 99
