"""The live state: one SQLite file with all that the service was told. It outlives any one run."""

import contextlib
import hashlib
import heapq
import os
import sqlite3
import time
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from nextstop.checkins.records import Checkin, Place
from nextstop.errors import NextstopError

FORMAT_VERSION = 1
_HASH_BYTES = 20
_LOCK_WAIT_S = 4  # long enough for the processes of a killed server to go

# `number` orders check-ins, edits and erasures together. What check-ins said of a place is kept apart from who said it,
# so it outlasts their erasure if the place does.
_SCHEMA = f"""
BEGIN;
CREATE TABLE checkins (
    number INTEGER PRIMARY KEY, user_id TEXT NOT NULL, time_us INTEGER NOT NULL, utc_offset_s INTEGER NOT NULL,
    poi_id TEXT NOT NULL, accepted INTEGER NOT NULL,  -- 0 if the run being served had it already
    UNIQUE (user_id, time_us, poi_id)
);
CREATE TABLE places (
    poi_id TEXT PRIMARY KEY, latitude REAL NOT NULL, longitude REAL NOT NULL,
    category TEXT, name TEXT, zone TEXT, private INTEGER
) WITHOUT ROWID;
CREATE TABLE place_edits (
    number INTEGER PRIMARY KEY, poi_id TEXT NOT NULL, latitude REAL, longitude REAL,
    category TEXT, name TEXT, zone TEXT, private INTEGER, closed INTEGER
);
CREATE TABLE erasures (
    number INTEGER PRIMARY KEY, user_hash BLOB NOT NULL, time_us INTEGER NOT NULL,
    place_hashes BLOB NOT NULL  -- of the private places that went with the user, end to end
);
CREATE TABLE facts AS SELECT randomblob(32) AS salt, 0 AS scrubbed_to;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_MEET_PLACE = """
INSERT INTO places VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    category = coalesce(category, excluded.category), name = coalesce(name, excluded.name),
    zone = coalesce(zone, excluded.zone), private = iif(excluded.private, 1, coalesce(private, excluded.private))
"""


class HashedErasure(NamedTuple):
    user_hash: bytes
    time_s: float
    place_hashes: list[bytes]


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
        self.checkins = self._value("SELECT count(*) FROM checkins WHERE accepted")
        tables = "checkins", "place_edits", "erasures"
        self.last = max(self._value(f"SELECT coalesce(max(number), 0) FROM {table}") for table in tables)

    def hash(self, text: str) -> bytes:
        """Salted, so that it means nothing outside this state."""
        return hashlib.blake2b(text.encode(), key=self._salt, digest_size=_HASH_BYTES).digest()

    def add_checkins(self, checkins: Sequence[Checkin], in_graph: Container[Checkin] = ()) -> list[Checkin]:
        """Store all or none, and return the new ones. Those `in_graph` are not new, but another run may lack them."""
        number, new, places = self.last, [], dict[tuple[Any, ...], None]()
        with self._db:
            for each in checkins:
                is_new = each not in in_graph
                row = number + 1, each.user_id, _micros(each.time_s), each.utc_offset_s, each.place.poi_id, is_new
                if self._db.execute(
                    "INSERT INTO checkins VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", row
                ).rowcount:
                    number += 1
                    if is_new:
                        new.append(each)
                    places[each.place[:7]] = None
            self._db.executemany(_MEET_PLACE, places)
        self.last = number
        self.checkins += len(new)
        return new

    def add_edit(self, edit: Place) -> None:
        with self._db:
            self._db.execute("INSERT INTO place_edits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (self.last + 1, *edit))
        self.last += 1

    def erase(self, user_id: str, personal_places: Sequence[str]) -> None:
        """Delete a user's check-ins and their private places, and note the erasure. Call `scrub` next."""
        with self._db:
            deleted = self._db.execute(
                "DELETE FROM checkins WHERE user_id = ? RETURNING accepted", [user_id]
            ).fetchall()
            # A user who has expired from the graph may still have check-ins at one of them.
            in_use = {poi_id for (poi_id,) in self._db.execute("SELECT DISTINCT poi_id FROM checkins")}
            personal_places = [each for each in personal_places if each not in in_use]
            for table in "places", "place_edits":
                self._db.executemany(f"DELETE FROM {table} WHERE poi_id = ?", [(each,) for each in personal_places])
            row = self.last + 1, self.hash(user_id), _micros(time.time()), b"".join(map(self.hash, personal_places))
            self._db.execute("INSERT INTO erasures VALUES (?, ?, ?, ?)", row)
        self.last += 1
        self.checkins -= sum(accepted for (accepted,) in deleted)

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

        def rows(columns: str, table: str) -> sqlite3.Cursor:
            return self._db.execute(f"SELECT {columns} FROM {table} WHERE number > ? ORDER BY number", [number])

        visits = rows("number, user_id, time_us, utc_offset_s, places.*", "checkins JOIN places USING (poi_id)")
        checkins = ((n, Checkin(user, _place(*at), us / 1e6, offset)) for n, user, us, offset, *at in visits)
        edits = ((n, _place(*columns)) for n, *columns in rows("*", "place_edits"))
        erasures = ((n, HashedErasure(user, us / 1e6, _split(places))) for n, user, us, places in rows("*", "erasures"))
        numbered: Iterator[tuple[int, Any]] = iter(heapq.merge(checkins, edits, erasures))
        return (record for _, record in numbered)

    def erasures_since(self, number: int) -> int:
        return self._db.execute("SELECT count(*) FROM erasures WHERE number > ?", [number]).fetchone()[0]

    def places(self) -> Iterator[Place]:
        """What check-ins said of each place, those of erased users too."""
        return (_place(*columns) for columns in self._db.execute("SELECT * FROM places"))

    def _value(self, query: str) -> int:
        return self._db.execute(query).fetchone()[0]


def _micros(time_s: float) -> int:
    return round(time_s * 1e6)


def _split(hashes: bytes) -> list[bytes]:
    return [hashes[start : start + _HASH_BYTES] for start in range(0, len(hashes), _HASH_BYTES)]


def _place(*columns: Any) -> Place:
    return Place(*columns[:6], *(None if flag is None else bool(flag) for flag in columns[6:]))
