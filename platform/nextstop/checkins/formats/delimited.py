"""CSV and TSV: find the table in the text, split it in batches, and know the line that each row came from."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from nextstop.checkins.formats.headers import Headers
from nextstop.checkins.formats.table_start import TableStart, find_table
from nextstop.checkins.formats.text import line_blocks
from nextstop.checkins.validation import rules
from nextstop.checkins.validation.rules import MAX_LINE_BYTES, Cause
from nextstop.checkins.validation.source_file import Batches, Fault, SourceFile, mask
from nextstop.errors import NextstopError

_UNCLOSED = re.compile(r'"(?<![^\t\n]")(?!(?:[^"]++|"")*+"[\t\n])')


class _InvalidRow(NamedTuple):
    number: int  # among the block's records, from 1
    fields: int
    empty: bool


def read_delimited(name: str, text: IO[str], wanted: Headers) -> Batches:
    start = find_table(name, text, wanted)
    quoting = start.separator != "\t" or not _has_stray_quote(_from_line(text, start.line))

    def batches() -> Iterator[SourceFile]:
        line = start.line
        blocks = line_blocks(_from_line(text, line), rules.batch_chars())
        for block in chain([next(blocks, "")], blocks):  # a file with no rows still has a batch
            lines = line + np.arange(block.count("\n") + 1)
            table, invalid = _split(block, start, quoting)
            if table.num_rows + len(invalid) != len(lines):  # some record spans lines
                block, lines = _whole_records(name, block, text, start.separator, line)
                table, invalid = _split(block, start, quoting)
                missing = len(lines) - table.num_rows - len(invalid)
                # Two parsers disagree only about broken quotes. One that is open on the last line harms no other row.
                if missing and (
                    _check_rest(name, text, start, lines[-1]) or missing != 1 or _is_closed(table, invalid)
                ):
                    raise NextstopError(f"{name} cannot be split into columns. Check its quotes, or export it again.")
            line = lines[-1]
            yield _source(name, start, table, invalid, lines)

    return batches


def _source(
    name: str, start: TableStart, table: pa.Table, invalid: list[_InvalidRow], lines: NDArray[np.int64]
) -> SourceFile:
    columns = {column: _unquoted(table.column(index).combine_chunks()) for column, index in start.found.items()}
    row_lines = np.delete(lines, [row.number - 1 for row in invalid])[: table.num_rows]

    # Empty rows, and the header again where files were joined, are not data.
    filler = np.arange(table.num_rows)
    for column, values in columns.items():
        marks = pa.array(["", start.headers[start.found[column]]])
        filler = filler[mask(pc.is_in(pc.utf8_trim_whitespace(values.take(filler)), marks))]
    kept = np.delete(np.arange(table.num_rows), filler)
    columns = {column: values.take(kept) for column, values in columns.items()}

    broken = [row for row in invalid if not row.empty]
    counts = pa.array([f"{row.fields} in place of {len(start.headers)}" for row in broken], pa.string())
    fault = Fault(Cause.FIELD_COUNT, "", lines[[row.number - 1 for row in broken]], counts)
    headers = {column: start.headers[index] for column, index in start.found.items()}
    source = SourceFile(name, columns, headers, row_lines[kept], faults=[fault])
    if start.layout:
        source.note(
            "columns", f"With no header, columns follow the layout of {start.layout}: {', '.join(start.headers)}."
        )
    return source


def _unquoted(values: pa.Array) -> pa.Array:
    """Arrow takes a quote for text if a space comes before it."""
    if not pc.any(pc.starts_with(values, " ")).as_py():
        return values
    return pc.replace_substring_regex(values, r'^ +"([^"]*)" *$', r"\1")


def _split(block: str, start: TableStart, quoting: bool) -> tuple[pa.Table, list[_InvalidRow]]:
    """The block's records and an empty one after them, which is missing if the block ends inside a quote."""
    names = [str(index) for index in range(len(start.headers))]
    invalid = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        invalid.append(_InvalidRow(row.number, row.actual_columns, not row.text.strip(f' \t"`\x1a{start.separator}')))
        return "skip"

    content = codecs.BOM_UTF8 + block.encode() + b"\n"  # Arrow drops one mark, which must not be a row's
    table = arrow_csv.read_csv(
        pa.BufferReader(content),
        # Only the serial reader numbers its invalid rows.
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
        arrow_csv.ParseOptions(
            delimiter=start.separator,
            quote_char='"' if quoting else False,
            newlines_in_values=quoting,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    )
    return table, invalid


def _check_rest(name: str, text: IO[str], start: TableStart, first: int) -> int:
    """Read on for an unclosed quote, whose message can name a line. Returns the number of lines that were left."""
    line = first
    for block in line_blocks(text, rules.batch_chars()):
        line = _whole_records(name, block, text, start.separator, line)[1][-1]
    return line - first


def _is_closed(table: pa.Table, invalid: list[_InvalidRow]) -> bool:
    """Whether the last record is the empty one."""
    is_invalid = invalid and invalid[-1].number == table.num_rows + len(invalid)
    return not is_invalid and not any(column[-1].as_py() for column in table.columns)


def _from_line(text: IO[str], line: int) -> IO[str]:
    text.seek(0)
    for _ in range(line - 1):
        text.readline()
    return text


def _has_stray_quote(text: IO[str]) -> bool:
    """Whether a field goes on after its closing quote. Most TSV has no quoting, and then quotes are just text."""
    for block, following in pairwise(chain(line_blocks(text, MAX_LINE_BYTES), [""])):
        if '"' in block and (quote := _UNCLOSED.search(block + following)) and quote.start() < len(block):
            return True
    return False


def _whole_records(name: str, block: str, rest: IO[str], separator: str, first: int) -> tuple[str, NDArray[np.int64]]:
    """The block up to the end of its last record; the line on which each record starts, and the line after them."""
    count, more = block.count("\n"), []

    def further() -> Iterator[str]:
        for line in line_blocks(rest, 0):
            more.append(line)
            yield line

    reader = csv.reader(chain(io.StringIO(block), further()), delimiter=separator, strict=True)
    starts = [0]
    while reader.line_num < count:
        try:
            next(reader)
        except csv.Error:
            if reader.line_num > starts[-1] + 1:  # it has swallowed the rows below it
                raise NextstopError(
                    f'{name} line {first + starts[-1]}: a quote (") opens a value and is not closed. '
                    'Close it, and write a quote inside a quoted value as "".'
                ) from None
        starts.append(reader.line_num)
    return block + "".join(more), first + np.array(starts)
