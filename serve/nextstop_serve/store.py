"""The live state: one SQLite file with all that the service was told. It outlives any one run."""

import contextlib
import hashlib
import heapq
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from nextstop.checkins.records import Checkin, Place
from nextstop.errors import NextstopError

FORMAT_VERSION = 1
_LOCK_WAIT_S = 4  # long enough for the processes of a killed server to go

# `number` orders the rows of all three tables together.
_SCHEMA = f"""
BEGIN;
CREATE TABLE checkins (
    number INTEGER PRIMARY KEY, user_id TEXT NOT NULL, time_us INTEGER NOT NULL, utc_offset_s INTEGER NOT NULL,
    poi_id TEXT NOT NULL, latitude REAL NOT NULL, longitude REAL NOT NULL,
    category TEXT, name TEXT, zone TEXT, private INTEGER,
    UNIQUE (user_id, time_us, poi_id)
);
CREATE TABLE place_edits (
    number INTEGER PRIMARY KEY, poi_id TEXT NOT NULL, latitude REAL, longitude REAL,
    category TEXT, name TEXT, zone TEXT, private INTEGER, closed INTEGER
);
CREATE TABLE erasures (number INTEGER PRIMARY KEY, user_hash BLOB NOT NULL UNIQUE, time_us INTEGER NOT NULL);
CREATE TABLE facts AS SELECT randomblob(32) AS salt, 0 AS scrubbed_to;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class HashedErasure(NamedTuple):
    user_hash: bytes
    time_s: float


class Store:
    """Each write is on disk when it returns, or else raises `sqlite3.Error`. Use it from one thread at a time."""

    def __init__(self, folder: Path) -> None:
        with contextlib.ExitStack() as stack:
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                stack.enter_context(filelock.FileLock(folder / "lock", _LOCK_WAIT_S, mode=0o600, thread_local=False))
                os.close(os.open(folder / "live.sqlite3", os.O_CREAT, 0o600))  # SQLite's other files take its mode
                self._db = sqlite3.connect(folder / "live.sqlite3", check_same_thread=False)
                stack.callback(self._db.close)
                self._prepare(folder)
            except filelock.Timeout:
                raise NextstopError(f"Another server is using {folder}. Stop it, or name another folder.") from None
            except (OSError, sqlite3.Error) as error:
                raise NextstopError(f"Cannot open the live state in {folder}: {error}.") from None
            self.close = stack.pop_all().close

    def _prepare(self, folder: Path) -> None:
        version = self._value("PRAGMA user_version")
        if version > FORMAT_VERSION:
            raise NextstopError(f"The live state in {folder} has format {version}. Upgrade Nextstop to open it.")
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;")
        if version == 0:
            self._db.executescript(_SCHEMA)
        self._salt = self._db.execute("SELECT salt FROM facts").fetchone()[0]
        self.checkins = self._value("SELECT count(*) FROM checkins")
        tables = "checkins", "place_edits", "erasures"
        self.last = max(self._value(f"SELECT coalesce(max(number), 0) FROM {table}") for table in tables)

    def hash(self, text: str) -> bytes:
        """Salted, so that it means nothing outside this state."""
        return hashlib.blake2b(text.encode(), key=self._salt, digest_size=20).digest()

    def add_checkins(self, checkins: Sequence[Checkin]) -> list[Checkin]:
        """Store all or none, and return those that were not here already."""
        with self._db:
            insert = "INSERT INTO checkins VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
            new: list[Checkin] = []
            for each in checkins:
                row = self.last + len(new) + 1, each.user_id, _micros(each.time_s), each.utc_offset_s, *each.place[:7]
                if self._db.execute(insert, row).rowcount:
                    new.append(each)
        self.last += len(new)
        self.checkins += len(new)
        return new

    def add_edit(self, edit: Place) -> None:
        with self._db:
            self._insert_edits([edit])
        self.last += 1

    def places_of(self, user_id: str) -> list[str]:
        return [row[0] for row in self._db.execute("SELECT DISTINCT poi_id FROM checkins WHERE user_id = ?", [user_id])]

    def erase(self, user_id: str, personal_places: Sequence[str], edits: Sequence[Place]) -> None:
        """Delete a user's rows and their places' edits, add `edits`, and note the erasure. Call `scrub` next."""
        with self._db:
            deleted = self._db.execute("DELETE FROM checkins WHERE user_id = ?", [user_id]).rowcount
            self._db.executemany("DELETE FROM place_edits WHERE poi_id = ?", [(each,) for each in personal_places])
            self._insert_edits(edits)
            row = self.last + len(edits) + 1, self.hash(user_id), _micros(time.time())
            self._db.execute("INSERT OR REPLACE INTO erasures VALUES (?, ?, ?)", row)
        self.last += len(edits) + 1
        self.checkins -= deleted

    def scrub(self) -> None:
        """Rewrite the files without what was deleted. `secure_delete` misses copies left by moves between pages."""
        if not self._value("SELECT count(*) FROM erasures, facts WHERE number > scrubbed_to"):
            return
        self._db.execute("VACUUM")
        if self._value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise sqlite3.OperationalError("another program is reading the database")
        with self._db:
            self._db.execute("UPDATE facts SET scrubbed_to = ?", [self.last])

    def since(self, number: int) -> Iterator[Checkin | Place | HashedErasure]:
        """All that was stored after that number, in order."""

        def rows(table: str) -> sqlite3.Cursor:
            return self._db.execute(f"SELECT * FROM {table} WHERE number > ? ORDER BY number", [number])

        checkins = ((n, Checkin(user, _place(*at), us / 1e6, offset)) for n, user, us, offset, *at in rows("checkins"))
        edits = ((n, _place(*columns)) for n, *columns in rows("place_edits"))
        erasures = ((n, HashedErasure(user_hash, us / 1e6)) for n, user_hash, us in rows("erasures"))
        numbered: Iterator[tuple[int, Any]] = iter(heapq.merge(checkins, edits, erasures))
        return (record for _, record in numbered)

    def _insert_edits(self, edits: Sequence[Place]) -> None:
        rows = [(number, *edit) for number, edit in enumerate(edits, self.last + 1)]
        self._db.executemany("INSERT INTO place_edits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def _value(self, query: str) -> int:
        return self._db.execute(query).fetchone()[0]


def _micros(time_s: float) -> int:
    return round(time_s * 1e6)


def _place(*columns: Any) -> Place:
    return Place(*columns[:6], *(None if flag is None else bool(flag) for flag in columns[6:]))
