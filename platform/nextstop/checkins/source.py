"""One file or table as it was given, and the account of the rows that it loses."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nextstop.checkins.findings import Note, RejectedRow, Topic, describe_cause
from nextstop.checkins.rules import MAX_REJECTED_SHARE, Cause
from nextstop.errors import NextstopError

Mask = NDArray[np.bool_]
_KEPT_CHARS = 80


class Fault(NamedTuple):
    """Rows with one cause, as columns: a file that is wrong throughout must not cost an object per row."""

    cause: Cause
    column: str
    lines: NDArray[np.int64]
    values: pa.Array


@dataclass
class Source:
    """Unchecked columns under the product's names. Checks mark rows as bad; they never shorten a column."""

    name: str
    columns: dict[str, pa.Array]
    headers: dict[str, str]  # each column's name as the user wrote it
    lines: NDArray[np.int64]
    unit: str = "line"
    faults: list[Fault] = field(default_factory=list)  # at first, lines that could not even be split into columns
    notes: list[Note] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.good: Mask = np.ones(len(self.lines), bool)
        self.rows = len(self.lines) + sum(len(fault.lines) for fault in self.faults)

    def note(self, topic: Topic, text: str) -> None:
        self.notes.append(Note(topic, text))

    def reject(self, bad: Mask, cause: Cause, column: str = "", values: pa.Array | None = None) -> None:
        """Leave rows out. A row counts once, under the first cause found."""
        rows = np.flatnonzero(bad & self.good)
        if len(rows):
            self.good[rows] = False
            shown = pa.nulls(len(rows)) if values is None else values.take(rows)
            shown = pc.utf8_slice_codeunits(shown.cast(pa.large_string()), 0, _KEPT_CHARS).fill_null("")
            self.faults.append(Fault(cause, column, self.lines[rows], shown))

    def stop_if_too_many_are_bad(self) -> None:
        """A few bad rows are noise. More mean that the file is not what it was taken for."""
        count = sum(len(fault.lines) for fault in self.faults)
        if count <= MAX_REJECTED_SHARE * self.rows:
            return
        causes = []
        for cause, column, lines, values in sorted(self.faults, key=lambda fault: -len(fault.lines)):
            first = zip(lines[:3], values[:3].to_pylist(), strict=True)
            examples = [(f"{self.unit} {line}", column, value) for line, value in first]
            causes.append(f"\n  {describe_cause(cause, len(lines), examples)}")
        raise NextstopError(
            f"{self.name}: {count:,} of {self.rows:,} rows cannot be used, "
            f"and reading stops when more than {MAX_REJECTED_SHARE:.0%} of a file is bad.{''.join(causes)}"
        )

    def rejected(self) -> list[RejectedRow]:
        rows = [
            RejectedRow(self.name, line, cause, column, value)
            for cause, column, lines, values in self.faults
            for line, value in zip(lines.tolist(), values.to_pylist(), strict=True)
        ]
        return sorted(rows, key=lambda row: row.line)


def mask(condition: pa.Array | pa.ChunkedArray) -> Mask:
    """An Arrow condition for NumPy, with unknown as false."""
    return condition.fill_null(False).to_numpy(zero_copy_only=False)
