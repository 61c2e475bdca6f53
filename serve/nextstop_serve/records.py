"""Reading the live state: one SQLite file with all that the service was told. It outlives any one run."""

import contextlib
import hashlib
import heapq
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from nextstop.checkins.records import Checkin, Place
from nextstop.errors import NextstopError

DATABASE = "live.sqlite3"
_HASH_BYTES = 20

# What brings a file from each format to the next. `number` orders check-ins, edits and erasures together. What
# check-ins said of a place is kept apart from who said it, so it outlasts their erasure if the place does.
_MIGRATIONS = (
    """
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
""",
    "CREATE TABLE choice (started_with TEXT NOT NULL, chosen TEXT NOT NULL);",  # one row at most, of two runs' paths
)
FORMAT_VERSION = len(_MIGRATIONS)


class HashedErasure(NamedTuple):
    user_hash: bytes
    time_s: float
    place_hashes: list[bytes]


class Records:
    """Use it from one thread at a time."""

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._db = database
        if (version := self._value("PRAGMA user_version")) > FORMAT_VERSION:
            raise NextstopError(f"The live state in {folder} has format {version}. Upgrade Nextstop to open it.")
        for number, script in enumerate(_MIGRATIONS[version:], version + 1):
            self._db.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")
        self._salt = self._db.execute("SELECT salt FROM facts").fetchone()[0]
        self.checkins = self._value("SELECT count(*) FROM checkins WHERE accepted")
        tables = "checkins", "place_edits", "erasures"
        self.last = max(self._value(f"SELECT coalesce(max(number), 0) FROM {table}") for table in tables)

    def hash(self, text: str) -> bytes:
        """Salted, so that it means nothing outside this state."""
        return hashlib.blake2b(text.encode(), key=self._salt, digest_size=_HASH_BYTES).digest()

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

    def edits(self) -> Iterator[Place]:
        return (_place(*columns) for _, *columns in self._db.execute("SELECT * FROM place_edits ORDER BY number"))

    def chosen_over(self, run: Path) -> Path | None:
        """The run that a server started with this one was switched to."""
        found = self._db.execute("SELECT chosen FROM choice WHERE started_with = ?", [str(run)]).fetchone()
        return found and Path(found[0])

    def write_to(self, path: Path) -> None:
        """Into an empty file, without any trace of what was deleted."""
        self._db.execute("VACUUM INTO ?", [str(path)])

    def _value(self, query: str) -> int:
        return self._db.execute(query).fetchone()[0]


@contextlib.contextmanager
def copy_of(state: Path) -> Iterator[Records]:
    """The live state at one instant, whether or not a server is using it, in a temporary file without a name.

    It is copied first, because an erasure must wait for whoever is reading the file itself.
    """
    if not (state / DATABASE).is_file():
        raise NextstopError(f"{state} holds no live state. Name a folder that `nextstop serve --state` made.")
    with contextlib.closing(sqlite3.connect("")) as copy:
        try:
            with contextlib.closing(
                sqlite3.connect(f"{(state / DATABASE).resolve().as_uri()}?mode=ro", uri=True)
            ) as live:
                live.backup(copy)
            yield Records(copy, state)
        except sqlite3.Error as error:
            raise NextstopError(f"Cannot copy the live state in {state}: {error}.") from None


def _split(hashes: bytes) -> list[bytes]:
    return [hashes[start : start + _HASH_BYTES] for start in range(0, len(hashes), _HASH_BYTES)]


def _place(*columns: Any) -> Place:
    return Place(*columns[:6], *(None if flag is None else bool(flag) for flag in columns[6:]))
