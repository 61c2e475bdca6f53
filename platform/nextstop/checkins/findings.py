"""What reading found, beside the check-ins themselves."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from nextstop.checkins.rules import Cause, quoted
from nextstop.errors import NextstopError

Topic = Literal["columns", "dates", "encoding", "ids", "places", "stand_in_calendar", "time_zone"]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


class Note(NamedTuple):
    """Something the reader assumed, which the user should be able to check."""

    topic: Topic
    text: str


class RejectedRow(NamedTuple):
    """A row that was left out. It keeps the one bad value, never the row: check-ins are people's movements."""

    file: str
    line: int  # in Parquet and in tables, the row; both count from 1
    cause: Cause
    column: str  # empty when the fault is the whole row's
    value: str

    @property
    def reason(self) -> str:
        return self.cause.reason


@dataclass(frozen=True)
class Findings:
    """The account of one reading: `rows` is the check-ins, the `duplicates` and the `rejected` together."""

    rows: int = 0
    duplicates: int = 0
    rejected: tuple[RejectedRow, ...] = ()
    rejected_places: tuple[RejectedRow, ...] = ()  # rows of the catalogue
    notes: tuple[Note, ...] = ()

    @property
    def stand_in_calendar(self) -> bool:
        """Whether some dates are invented, so that only the `unvisited` protocol means anything."""
        return any(note.topic == "stand_in_calendar" for note in self.notes)


def describe_cause(cause: Cause, count: int, examples: list[tuple[str, str, str]]) -> str:
    """One line on the rows left out for one cause. An example is where it is, its column and its value."""
    shown = [
        f"{where} ({column} {quoted(value)})"
        if column and value
        else f"{where} ({column or value})".removesuffix(" ()")
        for where, column, value in examples
    ]
    more = f" and {count - len(shown):,} more" if count > len(shown) else ""
    return f"{cause.reason}: {', '.join(shown)}{more}. {cause.remedy}"


def describe_rejected(findings: Findings) -> list[str]:
    """A line for each cause, the commonest first, naming its first rows."""
    by_cause: dict[Cause, list[RejectedRow]] = {}
    for row in findings.rejected + findings.rejected_places:
        by_cause.setdefault(row.cause, []).append(row)
    return [
        describe_cause(cause, len(rows), [(f"{row.file} line {row.line}", row.column, row.value) for row in rows[:3]])
        for cause, rows in sorted(by_cause.items(), key=lambda item: -len(item[1]))
    ]


def write_rejected(findings: Findings, path: str | Path) -> None:
    """List every row that was left out in a CSV file that only its owner can read."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    except OSError as error:
        raise NextstopError(f"{path} cannot be written: {error.strerror}. Name a file in a folder of yours.") from None
    # Without the byte-order mark, Excel reads UTF-8 as a Windows code page.
    with os.fdopen(descriptor, "w", encoding="utf-8-sig", errors="replace", newline="") as file:
        if Path(path).is_file():
            Path(path).chmod(0o600)  # one that was already there would keep its mode
        writer = csv.writer(file)
        writer.writerow(["file", "line", "reason", "column", "value", "remedy"])
        for row in findings.rejected + findings.rejected_places:
            writer.writerow([_inert(row.file), row.line, row.reason, row.column, _inert(row.value), row.cause.remedy])


def _inert(text: str) -> str:
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text
