"""What reading found, beside the check-ins themselves."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa

from nextstop.checkins.validation.rules import Cause, quoted
from nextstop.files.result_folders import REJECTED
from nextstop.files.tables import write_table

Topic = Literal["columns", "dates", "encoding", "ids", "places", "stand_in_calendar", "time_zone"]
_LISTED = pa.schema(
    (name, pa.int64() if name == "line" else pa.string())
    for name in ("file", "line", "reason", "column", "value", "remedy")
)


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
    unused_columns: tuple[str, ...] = ()  # of the check-ins and of the catalogue

    @property
    def all_rejected(self) -> tuple[RejectedRow, ...]:
        return self.rejected + self.rejected_places

    @property
    def stand_in_calendar(self) -> bool:
        """Whether some dates are invented, so that only the `unvisited` protocol means anything."""
        return any(note.topic == "stand_in_calendar" for note in self.notes)


def describe_cause(cause: Cause, count: int, examples: list[tuple[str, str, str]]) -> str:
    """Return one line on the rows left out for one cause. An example is where it is, its column and its value."""
    shown = [
        f"{where} ({column} {quoted(value)})"
        if column and value
        else f"{where} ({column or value})".removesuffix(" ()")
        for where, column, value in examples
    ]
    more = " and others" if count > len(shown) else ""
    return f"{count:,} \N{MULTIPLICATION SIGN} {cause.reason}: {', '.join(shown)}{more}. {cause.remedy}"


def describe_rejected(rejected: Iterable[RejectedRow]) -> list[str]:
    """Return a line for each cause, the commonest first, naming its first rows."""
    by_cause: dict[Cause, list[RejectedRow]] = {}
    for row in rejected:
        by_cause.setdefault(row.cause, []).append(row)
    return [
        describe_cause(cause, len(rows), [(f"{row.file} line {row.line}", row.column, row.value) for row in rows[:3]])
        for cause, rows in sorted(by_cause.items(), key=lambda item: -len(item[1]))
    ]


def write_rejected(rejected: Iterable[RejectedRow], path: Path) -> None:
    rows = [(row.file, row.line, row.reason, row.column, row.value, row.cause.remedy) for row in rejected]
    batch = pa.RecordBatch.from_struct_array(pa.array(rows, pa.struct(_LISTED)))
    write_table(path, _LISTED, [batch], before_formula="'")


def list_any_rejected(findings: Findings, folder: Path) -> None:
    """Write `rejected.csv` in a folder of results, if any row was left out."""
    if findings.all_rejected:
        write_rejected(findings.all_rejected, folder / REJECTED)
