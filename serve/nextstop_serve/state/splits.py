"""A split of the users between two runs, and each user's figures under it."""

import sqlite3
from collections.abc import Mapping
from typing import NamedTuple

from nextstop.graph.erasure.tombstones import hashed

CONTROL, CHALLENGER = 0, 1  # the arms
Totals = Mapping[tuple[str, int, str], float]  # by user, arm and figure


class Split(NamedTuple):
    control: str  # the path of a run
    challenger: str
    share: float  # of the users, who get the challenger
    salt: bytes
    started_s: float

    def arm_of(self, user_id: str) -> int:
        """Return a user's arm. With one salt, those who have the challenger keep it when its share grows."""
        return int(int.from_bytes(hashed(user_id, self.salt)[:6]) < self.share * 2**48)


class SplitTables:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database

    def read(self) -> Split | None:
        return next(map(Split._make, self._db.execute("SELECT * FROM split")), None)

    def totals(self) -> Totals:
        return {
            (user, arm, figure): total for user, arm, figure, total in self._db.execute("SELECT * FROM split_totals")
        }

    def replace(self, split: Split | None) -> None:
        """Begin another split with no figures, or end the one there is."""
        if split != self.read():
            with self._db:
                self._db.execute("DELETE FROM split")
                self._db.execute("DELETE FROM split_totals")
                self._db.executemany("INSERT INTO split VALUES (?, ?, ?, ?, ?)", filter(None, [split]))

    def add(self, totals: Totals) -> None:
        """Add to users' figures, within the caller's transaction."""
        self._db.executemany(
            "INSERT INTO split_totals VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET total = total + excluded.total",
            ((*key, total) for key, total in totals.items()),
        )
