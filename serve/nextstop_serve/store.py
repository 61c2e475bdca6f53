"""Writing the live state."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any

import filelock

from nextstop.checkins.records import Checkin, Place
from nextstop.errors import NextstopError
from nextstop_serve.records import DATABASE, Records

_LOCK_WAIT_S = 4  # long enough for the processes of a killed server to go
_READER_WAIT_S = 60  # of an erasure, for an export or a backup to take its copy
_MEET_PLACE = """
INSERT INTO places VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (poi_id) DO UPDATE SET
    category = coalesce(category, excluded.category), name = coalesce(name, excluded.name),
    zone = coalesce(zone, excluded.zone), private = coalesce(nullif(excluded.private, 0), private, excluded.private)
"""


class Store(Records):
    """Each write is on disk when it returns, or else raises `sqlite3.Error`."""

    def __init__(self, folder: Path) -> None:
        with contextlib.ExitStack() as stack:
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                stack.enter_context(filelock.FileLock(folder / "lock", _LOCK_WAIT_S, mode=0o600, thread_local=False))
                os.close(os.open(folder / DATABASE, os.O_CREAT, 0o600))  # SQLite's other files take its mode
                database = sqlite3.connect(folder / DATABASE, _READER_WAIT_S, check_same_thread=False)
                stack.callback(database.close)
                database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;")
                super().__init__(database, folder)
            except filelock.Timeout:
                raise NextstopError(f"Another server is using {folder}. Stop it, or name another folder.") from None
            except (OSError, sqlite3.Error) as error:
                raise NextstopError(f"Cannot open the live state in {folder}: {error}.") from None
            self.close = stack.pop_all().close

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

    def erase(self, user_id: str, personal_places: Sequence[str], known_private: Container[str] = ()) -> None:
        """Delete a user's check-ins and their private places, and note the erasure. Call `scrub` next.

        Those places that are `known_private` stay so under any run. The rest only lacked visitors, who may yet come.
        """
        with self._db:
            accepted = self._db.execute("DELETE FROM checkins WHERE user_id = ? AND accepted", [user_id]).rowcount
            self._db.execute("DELETE FROM checkins WHERE user_id = ?", [user_id])
            # A user who has expired from the graph may still have check-ins at one of them.
            in_use = {poi_id for (poi_id,) in self._db.execute("SELECT DISTINCT poi_id FROM checkins")}
            personal_places = [each for each in personal_places if each not in in_use]
            for table in "places", "place_edits":
                self._db.executemany(f"DELETE FROM {table} WHERE poi_id = ?", [(each,) for each in personal_places])
            hashes = b"".join(self.hash(each) for each in personal_places if each in known_private)
            row = self.last + 1, self.hash(user_id), _micros(time.time()), hashes
            self._db.execute("INSERT INTO erasures VALUES (?, ?, ?, ?)", row)
        self.last += 1
        self.checkins -= accepted

    def scrub(self) -> None:
        """Rewrite the files without what was deleted. `secure_delete` misses copies left by moves between pages."""
        if not self._value("SELECT count(*) FROM erasures, facts WHERE number > scrubbed_to"):
            return
        self._db.execute("VACUUM")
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


def _micros(time_s: float) -> int:
    return round(time_s * 1e6)
