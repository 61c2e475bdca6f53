"""Reading the live state: one SQLite file with all that the service was told. It outlives any one run."""

import contextlib
import heapq
import math
import operator
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from nextstop.checkins.records import Checkin, Place
from nextstop.errors import NextstopError
from nextstop.graph.erasure.removals import RemovedCheckin
from nextstop.graph.erasure.tombstones import HASH_BYTES, Tombstone
from nextstop.graph.events import NewPlace
from nextstop.graph.places import ruling_in
from nextstop_serve.state.lists import ListTable
from nextstop_serve.state.splits import SplitTables

DATABASE = "live.sqlite3"
Record = Checkin | Place | NewPlace | Tombstone | RemovedCheckin

# What brings a file from each format to the next. `number` orders all changes together. What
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
    # An erasure has a salt of its own, as a restored backup takes over those of another state.
    """
ALTER TABLE erasures ADD COLUMN salt BLOB;
UPDATE erasures SET salt = (SELECT salt FROM facts);
ALTER TABLE place_edits ADD COLUMN is_new INTEGER NOT NULL DEFAULT 0;
ALTER TABLE place_edits ADD COLUMN opening_hours TEXT;
ALTER TABLE place_edits ADD COLUMN suggest INTEGER;
UPDATE place_edits SET is_new = 1 WHERE latitude IS NOT NULL AND number IN (
    SELECT min(number) FROM (SELECT number, poi_id FROM place_edits UNION ALL SELECT number, poi_id FROM checkins)
    GROUP BY poi_id
);
""",
    """
CREATE TABLE lists (
    list_id TEXT PRIMARY KEY, user_id TEXT NOT NULL, model_version TEXT NOT NULL,
    at_s REAL NOT NULL, given_s REAL NOT NULL, expires_s REAL NOT NULL,
    places TEXT NOT NULL, categories TEXT NOT NULL, propensities TEXT NOT NULL, outcomes BLOB NOT NULL, inputs BLOB,
    report INTEGER  -- orders the lists by their latest feedback; null until they have any
);
CREATE INDEX lists_by_expiry ON lists (expires_s);
CREATE INDEX lists_by_report ON lists (report);
CREATE TABLE split (
    control TEXT NOT NULL, challenger TEXT NOT NULL, share REAL NOT NULL, salt BLOB NOT NULL, started_s REAL NOT NULL
);
CREATE TABLE split_totals (
    user_id TEXT NOT NULL, arm INTEGER NOT NULL, figure TEXT NOT NULL, total REAL NOT NULL,
    PRIMARY KEY (user_id, arm, figure)
) WITHOUT ROWID;
""",
    """
CREATE TABLE removals (
    number INTEGER PRIMARY KEY, user_id TEXT NOT NULL, time_us INTEGER NOT NULL, salt BLOB NOT NULL,
    place_hash BLOB NOT NULL, UNIQUE (user_id, time_us, place_hash)
);
""",
)
FORMAT_VERSION = len(_MIGRATIONS)


class DamagedStateError(NextstopError):
    def __init__(self, folder: Path, cause: object) -> None:
        super().__init__(
            f"The live state in {folder} is damaged ({cause}). Replace it with `nextstop restore BACKUP --state DIR`, "
            "or name another folder."
        )


class Records:
    """The content of a live state's database. Use it from one thread at a time."""

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._db = database
        self._db.execute("PRAGMA temp_store = MEMORY")  # or a sort would leave ids in the system's temporary folder
        if (version := self._value("PRAGMA user_version")) > FORMAT_VERSION:
            raise NextstopError(f"The live state in {folder} has format {version}. Upgrade Nextstop to open it.")
        if not version:
            raise DamagedStateError(folder, "its database is empty")
        if self._value("PRAGMA integrity_check(1)") != "ok":
            raise DamagedStateError(folder, "its database does not add up")
        migrate(database)
        self.lists, self.split = ListTable(database), SplitTables(database)
        self.salt: bytes = self._value("SELECT salt FROM facts")
        self.checkins: int = self._value("SELECT count(*) FROM checkins WHERE accepted")
        tables = "checkins", "place_edits", "erasures", "removals"
        self.last: int = max(self._value(f"SELECT coalesce(max(number), 0) FROM {table}") for table in tables)

    def since(self, number: int) -> Iterator[Record]:
        """Yield all that was stored after that number, in order."""
        visits = self._rows(number, "user_id, time_us, utc_offset_s, places.*", "checkins JOIN places USING (poi_id)")
        checkins = ((n, Checkin(user, _place(*at), us / 1e6, offset)) for n, user, us, offset, *at in visits)
        others = self._edits(number), self._tombstones(number), self._removals(number)
        numbered = heapq.merge(checkins, *others, key=operator.itemgetter(0))
        return (record for _, record in numbered)

    def tombstones(self, after: int = 0) -> list[Tombstone]:
        return [stone for _, stone in self._tombstones(after)]

    def removals(self) -> list[RemovedCheckin]:
        """Return the check-ins that were taken back, and have not been sent again since."""
        return [each for _, each in self._removals(0) if not self._rows_of(each)]

    def oldest_s(self) -> float:
        """Return the time of the earliest check-in, or infinity."""
        return (self._value("SELECT min(time_us) FROM checkins") or math.inf) / 1e6

    def checkins_before(self, time_s: float) -> list[Checkin]:
        """Return the check-ins before a time that were new to their run, the earliest first, with bare places."""
        query = "SELECT user_id, poi_id, time_us FROM checkins WHERE time_us < ? AND accepted ORDER BY time_us, number"
        return [Checkin(user, Place(at), us / 1e6, 0) for user, at, us in self._db.execute(query, [time_s * 1e6])]

    def places(self) -> Iterator[Place]:
        """Yield what check-ins said of each place, those of erased users too."""
        return (_place(*columns) for columns in self._db.execute("SELECT * FROM places"))

    def edits(self) -> Iterator[Place]:
        """Yield what the operator said of places, in order."""
        return (edit.place if isinstance(edit, NewPlace) else edit for _, edit in self._edits(0))

    def described(self) -> set[str]:
        """Return the places of which the state holds more than rulings."""
        edited = {edit.poi_id for edit in self.edits() if edit != ruling_in(edit)}
        return edited | {place.poi_id for place in self.places()}

    def added(self) -> set[str]:
        """Return the places that the operator added."""
        return {poi_id for (poi_id,) in self._db.execute("SELECT poi_id FROM place_edits WHERE is_new")}

    def chosen_over(self, run: Path) -> Path | None:
        """Return the run that a server started with this one was switched to."""
        found = self._db.execute("SELECT chosen FROM choice WHERE started_with = ?", [str(run)]).fetchone()
        return found and Path(found[0])

    def write_to(self, path: Path) -> None:
        """Write a new file for the owner's eyes only, without any trace of what was deleted."""
        path.touch(mode=0o600)
        self._db.execute("VACUUM INTO ?", [str(path)])

    def _edits(self, after: int) -> Iterator[tuple[int, Any]]:
        columns = f"is_new, {', '.join(Place._fields)}"
        for number, is_new, *values in self._rows(after, columns, "place_edits"):
            yield number, NewPlace(_place(*values)) if is_new else _place(*values)

    def _tombstones(self, after: int) -> Iterator[tuple[int, Any]]:
        for number, salt, user, us, places in self._rows(after, "salt, user_hash, time_us, place_hashes", "erasures"):
            hashes = tuple(places[start : start + HASH_BYTES] for start in range(0, len(places), HASH_BYTES))
            yield number, Tombstone(salt, user, us / 1e6, hashes)

    def _removals(self, after: int) -> Iterator[tuple[int, Any]]:
        rows = self._rows(after, ", ".join(RemovedCheckin._fields), "removals")
        return ((number, RemovedCheckin(*values)) for number, *values in rows)

    def _rows_of(self, removed: RemovedCheckin) -> list[tuple[int, int]]:
        """Return `number` and `accepted` of the stored check-in that a removal is about, if there is one."""
        query = "SELECT number, accepted, poi_id FROM checkins WHERE user_id = ? AND time_us = ?"
        then = self._db.execute(query, (removed.user_id, removed.time_us))
        return [(number, accepted) for number, accepted, poi_id in then if removed.is_at(poi_id)]

    def _rows(self, after: int, columns: str, table: str) -> sqlite3.Cursor:
        return self._db.execute(f"SELECT number, {columns} FROM {table} WHERE number > ? ORDER BY number", [after])

    def _value(self, query: str) -> Any:
        return self._db.execute(query).fetchone()[0]


def migrate(database: sqlite3.Connection) -> None:
    """Bring a database, which may be a new one, to the current format."""
    version = database.execute("PRAGMA user_version").fetchone()[0]
    for number, script in enumerate(_MIGRATIONS[version:], version + 1):
        database.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")


@contextlib.contextmanager
def explained(folder: Path, doing: str) -> Iterator[None]:
    """Turn what SQLite and the file system raise into an error that users can read."""
    try:
        yield
    except (sqlite3.OperationalError, OSError) as error:
        raise NextstopError(f"Cannot {doing} the live state in {folder}: {error}.") from None
    except sqlite3.DatabaseError as error:
        raise DamagedStateError(folder, error) from None


@contextlib.contextmanager
def copy_of(state: Path) -> Iterator[Records]:
    """Give the live state as of one instant, whether or not a server is using it."""
    with database_copy(state) as database:
        yield Records(database, state)


@contextlib.contextmanager
def database_copy(state: Path) -> Iterator[sqlite3.Connection]:
    """Give a copy of the state's database, because an erasure must wait for whoever is reading the file itself.

    The copy is in memory, so that it reaches no other disk and cannot be left behind.
    """
    if not (state / DATABASE).is_file():
        raise NextstopError(f"{state} holds no live state. Name a folder that `nextstop serve --state` made.")
    if not (state / DATABASE).stat().st_size:  # SQLite would delete its write-ahead log
        raise DamagedStateError(state, "its database is empty")
    with explained(state, "copy"), contextlib.closing(sqlite3.connect(":memory:")) as copy:
        with contextlib.closing(sqlite3.connect(f"{(state / DATABASE).resolve().as_uri()}?mode=ro", uri=True)) as live:
            live.backup(copy)
        yield copy


def _place(*columns: Any) -> Place:
    return Place(*cast(Any, (bool(each) if type(each) is int else each for each in columns)))  # integers are flags
