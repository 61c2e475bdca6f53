"""A file or table as it was given, or one batch of it, and the account of the rows that it loses."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nextstop.checkins.findings import Note, RejectedRow, Topic, describe_cause
from nextstop.checkins.validation.rules import MAX_REJECTED_SHARE, Cause
from nextstop.errors import NextstopError

Mask = NDArray[np.bool_]
_KEPT_CHARS = 80


class TooManyBadRowsError(NextstopError):
    rejected: Callable[[], list[RejectedRow]]  # lists them


class Fault(NamedTuple):
    """Rows with one cause, as columns: a file that is wrong throughout must not cost an object per row."""

    cause: Cause
    column: str
    lines: NDArray[np.int64]
    values: pa.Array


@dataclass
class SourceFile:
    """Unchecked columns under the product's names. Checks mark rows as bad; they never shorten a column."""

    name: str
    columns: dict[str, pa.Array]
    headers: dict[str, str]  # each column's name as the user wrote it
    lines: NDArray[np.int64]
    unit: str = "line"
    faults: list[Fault] = field(default_factory=list)  # at first, lines that could not even be split into columns
    # By subject. `None` holds a note's place in the order, whichever batch comes to give it.
    notes: dict[str, Note | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.good: Mask = np.ones(len(self.lines), bool)
        self.rows = len(self.lines) + sum(len(fault.lines) for fault in self.faults)

    def note(self, topic: Topic, text: str) -> None:
        self.notes[text] = Note(topic, text)

    def reject(self, bad: Mask, cause: Cause, column: str = "", values: pa.Array | None = None) -> None:
        """Leave rows out. A row counts once, under the first cause found."""
        rows = np.flatnonzero(bad & self.good)
        self.good[rows] = False
        shown = pa.nulls(len(rows)) if values is None or not len(rows) else values.take(rows)
        shown = pc.utf8_slice_codeunits(shown.cast(pa.large_string()), 0, _KEPT_CHARS).fill_null("")
        # An empty one too: every batch then lists the same checks in the same order.
        self.faults.append(Fault(cause, column, self.lines[rows], shown))

    def stop_if_too_many_are_bad(self) -> None:
        """Raise if more than a few rows are bad, since the file is then not what it was taken for."""
        count = sum(len(fault.lines) for fault in self.faults)
        if count <= MAX_REJECTED_SHARE * self.rows:
            return
        causes = []
        for cause, column, lines, values in sorted(self.faults, key=lambda fault: -len(fault.lines)):
            if not len(lines):
                break
            first = zip(lines[:3], values[:3].to_pylist(), strict=True)
            examples = [(f"{self.unit} {line}", column, value) for line, value in first]
            causes.append(f"\n  {describe_cause(cause, len(lines), examples)}")
        error = TooManyBadRowsError(
            f"{self.name}: {count:,} of {self.rows:,} rows cannot be used, "
            f"and reading stops when more than {MAX_REJECTED_SHARE:.0%} of a file is bad.{''.join(causes)}"
        )
        error.rejected = self.rejected
        raise error

    def rejected(self) -> list[RejectedRow]:
        rows = [
            RejectedRow(self.name, line, cause, column, value)
            for cause, column, lines, values in self.faults
            for line, value in zip(lines.tolist(), values.to_pylist(), strict=True)
        ]
        return sorted(rows, key=lambda row: row.line)


Batches = Callable[[], Iterator[SourceFile]]  # reads a file from its start, in one batch or more


def joined(batches: list[SourceFile]) -> SourceFile:
    """Return the account of a whole file, from those of its checked batches."""
    faults = [
        same[0]._replace(
            lines=np.concatenate([fault.lines for fault in same]),
            values=pa.concat_arrays([fault.values for fault in same]),
        )
        for same in zip(*(batch.faults for batch in batches), strict=True)
    ]
    notes: dict[str, Note | None] = {}
    for batch in batches:
        notes |= {subject: notes.get(subject) or note for subject, note in batch.notes.items()}
    columns = {name: pa.chunked_array([batch.columns[name] for batch in batches]) for name in batches[0].columns}
    lines = np.concatenate([batch.lines for batch in batches])
    source = replace(batches[0], columns=columns, lines=lines, faults=faults, notes=notes)
    source.good = np.concatenate([batch.good for batch in batches])
    source.rows = sum(batch.rows for batch in batches)
    return source


def mask(condition: pa.Array | pa.ChunkedArray) -> Mask:
    """Return an Arrow condition for NumPy, with unknown as false."""
    return condition.fill_null(False).to_numpy(zero_copy_only=False)
