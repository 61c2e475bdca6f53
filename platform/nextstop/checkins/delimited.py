"""CSV and TSV: find the table in the text, split it, and know the line that each row came from."""

import csv
import io
import re
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from nextstop.checkins.headers import Headers
from nextstop.checkins.rules import MAX_LINE_BYTES, Cause
from nextstop.checkins.source import Fault, Source, mask
from nextstop.checkins.table_start import TableStart, find_table
from nextstop.errors import NextstopError


def read_delimited(name: str, text: bytes, wanted: Headers) -> Source:
    """Read UTF-8 text whose lines all end in a line feed."""
    start = find_table(name, text, wanted)
    quoting = start.separator != "\t" or not _has_stray_quote(text, start.offset)
    table, invalid = _split(name, text, start, quoting)
    records = table.num_rows + len(invalid)
    if records >= text.count(b"\n", start.offset):
        lines = start.line + np.arange(records)
    else:
        lines = _first_lines(name, text, start)
        if len(lines) != records:  # two parsers disagree only about broken quotes
            raise _unsplittable(name)
    columns = {column: table.column(index).combine_chunks() for column, index in start.found.items()}
    row_lines = np.delete(lines, [row.number - 1 for row in invalid])

    # Empty rows, and the header again where files were joined, are not data.
    filler = np.ones(table.num_rows, bool)
    for column, values in columns.items():
        filler &= mask(pc.is_in(pc.utf8_trim_whitespace(values), pa.array(["", start.headers[start.found[column]]])))
        if not filler.any():
            break
    else:
        columns = {column: values.filter(~filler) for column, values in columns.items()}
        row_lines = row_lines[~filler]

    broken = [row for row in invalid if not row.empty]
    counts = pa.array([f"{row.fields} in place of {len(start.headers)}" for row in broken], pa.string())
    faults = [Fault(Cause.FIELD_COUNT, "", lines[[row.number - 1 for row in broken]], counts)] if broken else []
    headers = {column: start.headers[index] for column, index in start.found.items()}
    source = Source(name, columns, headers, row_lines, faults=faults)
    if start.layout:
        source.note(
            "columns", f"With no header, columns follow the layout of {start.layout}: {', '.join(start.headers)}."
        )
    return source


class _InvalidRow(NamedTuple):
    number: int  # among the records, from 1
    fields: int
    empty: bool


def _split(name: str, text: bytes, start: TableStart, quoting: bool) -> tuple[pa.Table, list[_InvalidRow]]:
    names = [str(index) for index in range(len(start.headers))]
    invalid = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        invalid.append(_InvalidRow(row.number, row.actual_columns, not row.text.strip(f' \t"`\x1a{start.separator}')))
        return "skip"

    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)[start.offset :] if start.offset < len(text) else b"\n"),
            # Only the serial reader numbers its invalid rows.
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=4 * MAX_LINE_BYTES),
            arrow_csv.ParseOptions(
                delimiter=start.separator,
                quote_char='"' if quoting else False,
                newlines_in_values=quoting,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        _first_lines(name, text, start)  # Arrow's own message has no line, and may quote a whole row
        raise _unsplittable(name) from None
    return table, invalid


def _unsplittable(name: str) -> NextstopError:
    return NextstopError(f"{name} cannot be split into columns. Check its quotes, or export it again.")


def _has_stray_quote(text: bytes, offset: int) -> bool:
    """Whether a field goes on after its closing quote. Most TSV has no quoting, and then quotes are just text."""
    return b'"' in text and bool(re.compile(rb'(?<![^\t\n])"(?!(?:[^"]|"")*+"[\t\n])').search(text, offset))


def _first_lines(name: str, text: bytes, start: TableStart) -> NDArray[np.int64]:
    """The line on which each record starts, when some records span lines."""
    stream = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="\n")
    reader = csv.reader(islice(stream, start.line - 1, None), delimiter=start.separator, strict=True)
    lines: list[int] = []
    while True:
        line = start.line + reader.line_num
        try:
            next(reader)
        except StopIteration:
            return np.array(lines, np.int64)
        except csv.Error:
            if start.line + reader.line_num > line + 1:  # it has swallowed the rows below it
                raise NextstopError(
                    f'{name} line {line}: a quote (") opens a value and is not closed. '
                    'Close it, and write a quote inside a quoted value as "".'
                ) from None
        lines.append(line)
