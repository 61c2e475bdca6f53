"""A file or table as it was given, and the account of the rows that it loses."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nextstop.checkins.findings import Note, RejectedRow, Topic, describe_cause
from nextstop.checkins.validation.rules import Cause
from nextstop.errors import NextstopError

Mask = NDArray[np.bool_]
TEXT = pa.string()
_KEPT_CHARS, _SAMPLED_ROWS = 80, 2000


class TooManyBadRowsError(NextstopError):
    rejected: Callable[[], list[RejectedRow]]  # lists them


class Fault(NamedTuple):
    """Rows with one cause, as columns: a file that is wrong throughout must not cost an object per row."""

    cause: Cause
    column: str
    lines: np.ndarray
    values: pa.Array


@dataclass
class SourceFile:
    """Unchecked columns under the product's names. Checks mark rows as bad; they never shorten a column."""

    name: str
    table: pa.Table
    headers: dict[str, str]  # each column's name as the user wrote it
    unused: list[str]
    unit: str  # "line" or "row"
    notes: list[Note]
    rivals: dict[str, str]  # the same, of columns that may hold the visit's time as well
    faults: list[Fault] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.lines = self.table["line"].to_numpy()
        self.good: Mask = np.ones(len(self.lines), bool)
        self.sample = np.arange(0, len(self.lines), len(self.lines) // _SAMPLED_ROWS + 1)  # enough to judge the whole

    def note(self, topic: Topic, text: str) -> None:
        self.notes.append(Note(topic, text))

    def where(self, row: Any) -> str:
        return f"{self.unit} {self.lines[row]}"

    def reject(self, bad: Mask, cause: Cause, column: str = "", values: Any = None) -> None:
        """Leave rows out. A row counts once, under the first cause found."""
        if len(rows := np.flatnonzero(bad & self.good)):
            self.good[rows] = False
            shown = (pa.nulls(len(rows)) if values is None else taken(values, rows)).cast(TEXT).fill_null("")
            self.faults.append(Fault(cause, column, self.lines[rows], pc.utf8_slice_codeunits(shown, 0, _KEPT_CHARS)))

    def stop_if_over(self, share: float) -> None:
        """Raise if more than a share of the rows are bad, since the file is then not what it was taken for."""
        count = int((~self.good).sum())
        if count <= share * len(self.good):
            return
        message = (
            f"{self.name}: {count:,} of {len(self.good):,} rows cannot be used, and reading stops when more than "
            f"{100 * share:g}% of a file is bad. To go on without them, raise --max-rejected."
        )
        for cause, column, lines, values in sorted(self.faults, key=lambda fault: -len(fault.lines)):
            first = [(f"{self.unit} {line}", column, values[at].as_py()) for at, line in enumerate(lines[:3])]
            message += f"\n  {describe_cause(cause, len(lines), first)}"
        error = TooManyBadRowsError(message)
        error.rejected = self.rejected
        raise error

    def rejected(self) -> list[RejectedRow]:
        rows = [
            RejectedRow(self.name, line, cause, column, value)
            for cause, column, lines, values in self.faults
            for line, value in zip(lines.tolist(), values.to_pylist(), strict=True)
        ]
        return sorted(rows, key=lambda row: row.line)


def reject_across(sources: list[SourceFile], bad: Mask, cause: Cause, column: str = "") -> None:
    """Leave rows out, given a mask over those of all the sources."""
    for source, own in zip(sources, np.split(bad, np.cumsum([len(each.good) for each in sources])[:-1]), strict=True):
        source.reject(own, cause, column)


def taken(values: Any, rows: np.ndarray) -> Any:
    """Return some rows of a column, in order. Arrow's `take` would first copy all of its chunks into one."""
    wanted = np.zeros(len(values), bool)
    wanted[rows] = True
    return pa.chunked_array([values] if isinstance(values, pa.Array) else values).filter(wanted).combine_chunks()


def mask(condition: pa.Array | pa.ChunkedArray) -> Mask:
    """Return an Arrow condition for NumPy, with unknown as false."""
    return condition.fill_null(False).to_numpy(zero_copy_only=False)
