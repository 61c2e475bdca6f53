"""The lists of suggestions in the live state, with their feedback."""

import sqlite3
import time
from collections.abc import Iterable, Iterator

from nextstop.feedback.lists import GivenList

_COLUMNS = ", ".join(GivenList._fields)
_VALUES = ", ".join("?" * (len(GivenList._fields) + 1))


class ListTable:
    """An expired list is never read, whether or not it has been deleted yet."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database
        self.last_report: int = database.execute("SELECT coalesce(max(report), 0) FROM lists").fetchone()[0]

    def find(self, list_id: str) -> GivenList | None:
        return next(self._select(_COLUMNS, "list_id = ?", list_id), None)

    def reported(self, after: int = 0, with_inputs: bool = False) -> Iterator[GivenList]:
        """Yield the lists that have had feedback since the report of that number, by their latest."""
        columns = _COLUMNS if with_inputs else _COLUMNS.replace("inputs", "NULL")
        return self._select(columns, "report > ? ORDER BY report", after)

    def latest(self, count: int) -> list[GivenList]:
        """Return the last so many lists to have had feedback, the oldest first."""
        return list(self._select(_COLUMNS, "report > 0 ORDER BY report DESC LIMIT ?", count))[::-1]

    def add(self, lists: Iterable[GivenList]) -> None:
        """Store new lists. They outlast the process at once, and a power cut from the next other write on."""
        self._db.execute("PRAGMA synchronous = NORMAL")
        try:
            with self._db:
                rows = ((*each.to_row(), None) for each in lists)
                self._db.executemany(f"INSERT OR IGNORE INTO lists VALUES ({_VALUES})", rows)
        finally:
            self._db.execute("PRAGMA synchronous = FULL")

    def report(self, lists: Iterable[GivenList]) -> None:
        """Store lists' outcomes, within the caller's transaction."""
        change = "outcomes = excluded.outcomes, expires_s = excluded.expires_s, report = excluded.report"
        for each in lists:
            self.last_report += 1
            row = *each.to_row(), self.last_report
            self._db.execute(f"INSERT INTO lists VALUES ({_VALUES}) ON CONFLICT DO UPDATE SET {change}", row)

    def expire(self, open_lists: int, given_before_s: float = 0) -> None:
        """Delete the expired lists, those given before a time, and all but the latest so many without feedback."""
        waiting = "SELECT rowid FROM lists WHERE report IS NULL ORDER BY rowid DESC LIMIT -1 OFFSET ?"
        with self._db:
            self._db.execute("DELETE FROM lists WHERE expires_s <= ?", [time.time()])
            if given_before_s:
                self._db.execute("DELETE FROM lists WHERE given_s < ?", [given_before_s])
            self._db.execute(f"DELETE FROM lists WHERE rowid IN ({waiting})", [open_lists])

    def _select(self, columns: str, which: str, value: object) -> Iterator[GivenList]:
        rows = self._db.execute(f"SELECT {columns} FROM lists WHERE +expires_s > ? AND {which}", [time.time(), value])
        return map(GivenList.from_row, rows)
