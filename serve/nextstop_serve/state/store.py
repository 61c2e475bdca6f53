"""Writing the live state."""

import contextlib
import sqlite3
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from pathlib import Path

import filelock

from nextstop.checkins.records import OF_CHECKINS, Checkin, Place, microseconds
from nextstop.errors import NextstopError
from nextstop.feedback.lists import GivenList
from nextstop.files.atomic import recover, staged
from nextstop.graph.erasure.removals import RemovedCheckin
from nextstop.graph.erasure.tombstones import Tombstone
from nextstop.graph.events import NewPlace
from nextstop_serve.state.records import DATABASE, DamagedStateError, Records, explained, migrate
from nextstop_serve.state.splits import Totals

SNAPSHOT, CHALLENGER_SNAPSHOT = "snapshot", "challenger"
_LOCK_WAIT_S = 4  # long enough for the processes of a killed server to go
_READER_WAIT_S = 60  # of an erasure, for an export or a backup to take its copy
_OF_USERS = "checkins", "removals", "lists", "split_totals"  # the tables that name them
_MEET_PLACE = """
INSERT INTO places VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (poi_id) DO UPDATE SET
    category = coalesce(category, excluded.category), name = coalesce(name, excluded.name),
    zone = coalesce(zone, excluded.zone), private = coalesce(nullif(excluded.private, 0), private, excluded.private)
"""
_ADD_EDIT = (
    f"INSERT INTO place_edits (number, {', '.join(Place._fields)}, is_new) VALUES (?, ?{', ?' * len(Place._fields)})"
)
_KEEP_ONLY_RULINGS = """
UPDATE place_edits SET latitude = NULL, longitude = NULL, category = NULL, name = NULL, zone = NULL,
    opening_hours = NULL, is_new = 0
WHERE poi_id IN chosen
"""


@contextlib.contextmanager
def held(folder: Path) -> Iterator[None]:
    """Make a state's folder if need be, and keep every server and restore out of it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / "lock", _LOCK_WAIT_S, mode=0o600, thread_local=False).acquire()
    except filelock.Timeout:
        raise NextstopError(f"Another server is using {folder}. Stop it, or name another folder.") from None
    with lock:
        recover(folder)
        yield


class Writes(Records):
    """Changes to a live state's database. Each is whole when it returns, or else raises `sqlite3.Error`."""

    def add_checkins(self, checkins: Sequence[Checkin], in_graph: Container[Checkin] = ()) -> list[Checkin]:
        """Store all or none, and return those that it lacked. Any `in_graph` are kept for another run, uncounted."""
        rows = [
            (number, each.user_id, each.time_us, each.utc_offset_s, each.place.poi_id, int(each not in in_graph))
            for number, each in enumerate(checkins, self.last + 1)
        ]
        with self._db:
            self._db.executemany("INSERT INTO checkins VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", rows)
            added = self._db.execute(
                "SELECT number, accepted FROM checkins WHERE number > ? ORDER BY 1", [self.last]
            ).fetchall()
            stored = [checkins[number - self.last - 1] for number, _ in added]
            self._db.executemany(_MEET_PLACE, dict.fromkeys(each.place[:OF_CHECKINS] for each in stored))
        self.last = added[-1][0] if added else self.last
        self.checkins += sum(accepted for _, accepted in added)
        return stored

    def add_outcomes(self, lists: Iterable[GivenList], totals: Totals) -> None:
        """Store what became of lists, and what that or anything else adds to a split's figures."""
        with self._db:
            self.lists.report(lists)
            self.split.add(totals)

    def add_edits(self, edits: Sequence[Place | NewPlace]) -> None:
        rows = ((*edit.place, True) if isinstance(edit, NewPlace) else (*edit, False) for edit in edits)
        with self._db:
            self._db.executemany(_ADD_EDIT, ((number, *row) for number, row in enumerate(rows, self.last + 1)))
        self.last += len(edits)

    def remove(self, removed: Sequence[RemovedCheckin]) -> list[bool]:
        """Note check-ins as taken back, and delete them. Return whether each was stored."""
        with self._db:
            found = [self._rows_of(each) for each in removed]
            rows = dict(row for each in found for row in each)
            self._db.executemany("DELETE FROM checkins WHERE number = ?", zip(rows))
            numbered = ((number, *each) for number, each in enumerate(removed, self.last + 1))
            self._db.executemany("REPLACE INTO removals VALUES (?, ?, ?, ?, ?)", numbered)
        self.last, self.checkins = self.last + len(removed), self.checkins - sum(rows.values())
        return list(map(bool, found))

    def drop_places(self, poi_ids: Collection[str]) -> None:
        """Delete what check-ins said of places, but for those that a stored check-in is at."""
        with self._db:
            self._choose(poi_ids)
            self._db.execute("DELETE FROM chosen WHERE id IN (SELECT poi_id FROM checkins WHERE poi_id IN chosen)")
            self._db.execute("DELETE FROM places WHERE poi_id IN chosen")

    def expire(self, before_s: float) -> None:
        """Delete the check-ins from before a time. The bytes remain in the file until it is scrubbed."""
        with self._db:
            accepted = self._db.execute(
                "DELETE FROM checkins WHERE time_us < ? AND accepted", [before_s * 1e6]
            ).rowcount
            self._db.execute("DELETE FROM checkins WHERE time_us < ?", [before_s * 1e6])
            # A blank erasure keeps the numbers going, and has the file scrubbed.
            self._db.execute("DELETE FROM erasures WHERE user_hash = x'' AND place_hashes = x''")
            self._db.execute("INSERT INTO erasures VALUES (?, x'', 0, x'', ?)", (self.last + 1, self.salt))
        self.last, self.checkins = self.last + 1, self.checkins - accepted

    def describe(self, places: Iterable[Place]) -> None:
        """Replace what check-ins said of some places."""
        with self._db:
            self._db.executemany(
                "REPLACE INTO places VALUES (?, ?, ?, ?, ?, ?, ?)", (place[:OF_CHECKINS] for place in places)
            )

    def users(self) -> list[str]:
        of_tables = (f"SELECT user_id FROM {table}" for table in _OF_USERS)
        return [user_id for (user_id,) in self._db.execute(" UNION ".join(of_tables))]

    def visited_by_others(self, user_ids: Collection[str]) -> set[str]:
        """Return the places that anyone but these users has a check-in at."""
        with self._db:
            self._choose(user_ids)
            found = self._db.execute("SELECT DISTINCT poi_id FROM checkins WHERE user_id NOT IN chosen")
            return {poi_id for (poi_id,) in found}

    def erase(
        self, user_ids: Collection[str], stones: Sequence[Tombstone], gone: Collection[str], private: Collection[str]
    ) -> None:
        """Delete all of some users', and all that is said of the places that are `gone` but the operator's rulings.

        Other places that are `private` stay so. The bytes remain in the file until it is scrubbed.
        """
        with self._db:
            self._choose(user_ids)
            accepted = self._db.execute("DELETE FROM checkins WHERE user_id IN chosen AND accepted").rowcount
            for table in _OF_USERS:
                self._db.execute(f"DELETE FROM {table} WHERE user_id IN chosen")
            self._choose(private)
            self._db.execute("UPDATE places SET private = 1 WHERE poi_id IN chosen")
            self._choose(gone)
            self._db.execute("DELETE FROM places WHERE poi_id IN chosen")
            self._db.execute(_KEEP_ONLY_RULINGS)
            self._db.execute(
                "DELETE FROM place_edits WHERE poi_id IN chosen AND poi_id NOT IN "
                "(SELECT poi_id FROM place_edits WHERE private OR closed OR NOT suggest)"
            )
            rows = [
                (number, stone.user_hash, microseconds(stone.until_s), b"".join(stone.place_hashes), stone.salt)
                for number, stone in enumerate(stones, self.last + 1)
            ]
            self._db.executemany("INSERT INTO erasures VALUES (?, ?, ?, ?, ?)", rows)
            self._choose(())
        self.last += len(stones)
        self.checkins -= accepted

    def _choose(self, ids: Iterable[str]) -> None:
        """Fill the table `chosen`, which is in memory. A statement could take only so many parameters."""
        self._db.execute("CREATE TEMP TABLE IF NOT EXISTS chosen (id TEXT PRIMARY KEY)")
        self._db.execute("DELETE FROM chosen")
        self._db.executemany("INSERT OR IGNORE INTO chosen VALUES (?)", ((each,) for each in ids))


class Store(Writes):
    """The live state in its folder, held against others until `close`. A write returns once it is on disk."""

    def __init__(self, folder: Path) -> None:
        self._folder, path = folder, folder / DATABASE
        with explained(folder, "open"), contextlib.ExitStack() as stack:
            stack.enter_context(held(folder))
            if not path.exists():
                _create(folder)
            if not path.stat().st_size:  # before SQLite takes it for a new one
                raise DamagedStateError(folder, "its database is empty")
            database = sqlite3.connect(path, _READER_WAIT_S, check_same_thread=False)
            stack.callback(database.close)
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;")
            database.execute("PRAGMA cache_size = -65536")  # in kB. A batch reaches all over the index of check-ins
            database.execute("PRAGMA secure_delete = ON")  # for lists that expire
            super().__init__(database, folder)
            self.close = stack.pop_all().close

    def scrub(self) -> None:
        """Rewrite the files without what was deleted. `secure_delete` misses copies left by moves between pages."""
        if not self._value("SELECT count(*) FROM erasures, facts WHERE number > scrubbed_to"):
            return
        with staged(self._folder, []) as stage:  # as VACUUM does, which would use the system's temporary folder
            self.write_to(stage / DATABASE)
            with contextlib.closing(sqlite3.connect(stage / DATABASE)) as clean:
                clean.backup(self._db)
        if self._value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise sqlite3.OperationalError("another program is reading the database")
        with self._db:
            self._db.execute("UPDATE facts SET scrubbed_to = ?", [self.last])

    def choose(self, started_with: Path, chosen: Path) -> None:
        paths = str(started_with), str(chosen)
        with self._db:  # where nothing changes nothing is written, so a server starts on a full disk too
            self._db.execute("DELETE FROM choice WHERE (started_with, chosen) != (?, ?)", paths)
            if chosen not in (started_with, self.chosen_over(started_with)):
                self._db.execute("INSERT INTO choice VALUES (?, ?)", paths)


def _create(folder: Path) -> None:
    """It gets its name once it is whole, so an empty database is always a damaged one."""
    if (folder / SNAPSHOT).exists() or (folder / f"{DATABASE}-wal").exists():
        raise DamagedStateError(folder, f"{DATABASE} is missing")
    with staged(folder, [DATABASE]) as stage:
        (stage / DATABASE).touch(mode=0o600)  # SQLite's other files take its mode
        with contextlib.closing(sqlite3.connect(stage / DATABASE)) as database:
            migrate(database)
