import contextlib
import os
import random
import sqlite3
import stat
from pathlib import Path

import pytest

from builders import checkin, graph_of, place
from nextstop import NextstopError
from nextstop.checkins.records import Place
from nextstop.graph.erasure.tombstones import hashed
from nextstop_serve.state.erasing import erase_from_store
from nextstop_serve.state.exporting import back_up
from nextstop_serve.state.store import Store


def opened(state):
    return contextlib.closing(Store(state))


def erase(store, user_id, *visits):
    erase_from_store(store, graph_of(visits), [user_id])


def test_all_that_was_stored_comes_back_in_order(state):
    first, edit = checkin("u", place("a", name="Café '; --", private=True), 0.123, -5), Place("a", closed=False)
    with opened(state) as store:
        store.add_checkins([first, checkin("gone", "a", 1)])
        store.add_edits([edit])
        erase(store, "gone")
        store.add_checkins([checkin("gone", "b", 2)])
        assert {stat.S_IMODE(path.stat().st_mode) for path in (state, *state.iterdir())} == {0o600, 0o700}
    with opened(state) as store:
        *before, erasure, last = store.since(0)
        assert (before, erasure.user_hash, last) == ([first, edit], hashed("gone", store.salt), checkin("gone", "b", 2))
        assert (store.checkins, store.last, list(store.since(4))) == (2, 5, [last])


def test_an_erasure_takes_no_place_from_under_another_users_check_in(state):
    with opened(state) as store:
        store.add_checkins([checkin("expired", "flat", 0), checkin("gone", "flat", 1)])
        erase(store, "gone", checkin("gone", "flat", 1))
        assert next(store.since(0)) == checkin("expired", "flat", 0)


def test_no_byte_of_an_erased_user_stays_in_the_files(state):
    """With this many rows, SQLite's `secure_delete` alone leaves some of them in pages that were split."""
    users, choose = [f"person-{n:03}" for n in range(300)], random.Random(0).choice
    with opened(state) as store:
        store.add_checkins([checkin(choose(users), str(n % 997), n) for n in range(20_000)])
        erase_from_store(store, graph_of([]), users[:100])
        store.scrub()
        content = b"".join(path.read_bytes() for path in state.iterdir())
    assert [user for user in users if user.encode() in content] == users[100:]


def test_two_servers_cannot_share_a_folder(state, monkeypatch):
    monkeypatch.setattr("nextstop_serve.state.store._LOCK_WAIT_S", 0)
    with opened(state), pytest.raises(NextstopError, match="Another server"):
        Store(state)


def test_a_newer_or_damaged_state_is_refused_and_left_alone(state):
    Store(state).close()
    with contextlib.closing(sqlite3.connect(state / "live.sqlite3")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(NextstopError, match="Upgrade Nextstop"):
        Store(state)
    (state / "live.sqlite3").write_text("not a database" * 99)
    with pytest.raises(NextstopError, match="is damaged"):
        Store(state)
    assert (state / "live.sqlite3").read_text() == "not a database" * 99


@pytest.mark.parametrize("damage", ["emptied", "deleted", "a page", "a row"])
def test_a_damaged_database_is_refused_by_the_server_and_by_a_backup(state, tmp_path, damage):
    with opened(state) as store:
        store.add_checkins([checkin(f"person-{n:04}", "a", n) for n in range(2000)])
    (state / "snapshot").mkdir()
    content = (path := state / "live.sqlite3").read_bytes()
    middle = len(content) // 8192 * 4096
    damaged = {
        "emptied": b"",
        "a page": content[:middle] + b"\xff" * 4096 + content[middle + 4096 :],
        "a row": content.replace(b"person-1000", b"person-100X", 1),
    }
    path.write_bytes(damaged[damage]) if damage in damaged else path.unlink()
    with pytest.raises(NextstopError, match=r"is damaged.*nextstop restore"):
        Store(state)
    with pytest.raises(NextstopError, match=r"is damaged|holds no live state"):
        back_up(state, tmp_path / "backup")
    assert path.read_bytes() == damaged[damage] if damage in damaged else not path.exists()


def test_scrubbing_opens_no_file_outside_the_state(state):
    def open_files():
        return {os.path.realpath(path) for path in Path("/proc/self/fd").iterdir()}

    with opened(state) as store:
        store.add_checkins([checkin(f"{n:0200}", "a", n) for n in range(20_000)])  # more than SQLite's cache holds
        erase(store, "gone")
        before, during = open_files(), set()
        store._db.set_progress_handler(lambda: during.update(open_files()), 5000)
        store.scrub()
    assert {Path(path).is_relative_to(state) for path in during - before if not path.startswith("/proc")} == {True}
