"""CSV and TSV. Arrow splits the blocks that have one row on each line, and Python's `csv` any other."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from nextstop.checkins.formats.headers import Headers
from nextstop.checkins.formats.raw_table import RawBatch, RawTable
from nextstop.checkins.formats.table_start import find_table, top_rows
from nextstop.checkins.formats.text import TextFile
from nextstop.checkins.validation import rules
from nextstop.checkins.validation.source_file import TEXT
from nextstop.errors import NextstopError

_QUOTED_FIELD = re.compile(r'"(?<![^\t\n]")(?:(?:[^"]++|"")*+"(?=[\t\n])|(?P<stray>))')


def split_delimited(text: TextFile, wanted: Headers) -> RawTable:
    csv.field_size_limit(max(csv.field_size_limit(), rules.MAX_LINE_CHARS))
    start = find_table(text.name, top_rows(text.top), wanted)
    width = len(start.headers)
    is_plain = start.separator == "\t" and _has_stray_quote(text, start.line)
    quoting: Any = csv.QUOTE_NONE if is_plain else csv.QUOTE_MINIMAL
    dialect = csv.reader([], delimiter=start.separator, quoting=quoting, skipinitialspace=True, strict=True).dialect

    def read(indexes: list[int]) -> Iterator[RawBatch]:
        line, blocks = start.line, text.blocks(rules.BLOCK_CHARS, start.line)
        for block in chain([next(blocks, "\n")], blocks):  # a file with no rows still has a batch
            batch, count = _by_arrow(block, dialect, width) or _by_python(
                text.name, line, block, blocks, dialect, width
            )
            yield RawBatch([batch.columns[index] for index in indexes], line + batch.lines, batch.broken)
            line += count

    return RawTable(start.headers, read, "line", start.header_line, notes=start.notes)


def _by_arrow(block: str, dialect: Any, width: int) -> tuple[RawBatch, int] | None:
    if "\ufeff" in block or ('"' in block and ('\\"' in block or f'{dialect.delimiter} "' in block)):
        return None
    names, ragged = list(map(str, range(width))), list[arrow_csv.InvalidRow]()
    content = block.encode() + b"\n"  # an open quote would swallow this last, empty row
    table = arrow_csv.read_csv(
        pa.BufferReader(content),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
        arrow_csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char=dialect.quoting != csv.QUOTE_NONE and '"',
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=lambda row: ragged.append(row) or "skip",  # type: ignore[func-returns-value]
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
    )
    count = table.num_rows + len(ragged) - 1
    if '"' in block and count != block.count("\n"):
        return None
    order = np.r_[np.delete(np.arange(count), last := [row.number - 1 for row in ragged]), last].astype(np.int64)
    faults = [_fault(row.text.split(dialect.delimiter), row.actual_columns, width) for row in ragged]
    broken = pa.concat_arrays([pa.nulls(count - len(ragged), TEXT), pa.array(faults, TEXT)])
    blanks = pa.array([""] * len(ragged), TEXT)
    return RawBatch([pa.chunked_array([*column[:-1].chunks, blanks]) for column in table.columns], order, broken), count


def _by_python(
    name: str, first: int, block: str, blocks: Iterator[str], dialect: Any, width: int
) -> tuple[RawBatch, int]:
    lines, rows, starts = list(io.StringIO(block)), [], [0]

    def from_line(at: int) -> Iterator[str]:
        yield from map(lines.__getitem__, range(at, len(lines)))
        for following in blocks:
            lines.extend(more := list(io.StringIO(following)))
            yield from more

    def attempts(at: int) -> Iterator[Any]:
        """Quotes within a value are doubled, or follow a backslash as Spark writes them. A value may span lines."""
        yield csv.reader([lines[at]], dialect)
        yield csv.reader([_doubled(lines[at])], dialect)
        yield csv.reader(from_line(at), dialect, skipinitialspace=False)
        yield csv.reader(map(_doubled, from_line(at)), dialect, skipinitialspace=False)

    while (at := starts[-1]) < len(lines):
        found, longest, lines[at] = [], 0, lines[at].lstrip("\ufeff")  # a byte-order mark, where files were joined
        for reader in attempts(at):
            with suppress(csv.Error):
                found.append((next(reader), reader.line_num))
            longest = max(longest, reader.line_num)
            if found and len(found[-1][0]) in (0, width):
                found.reverse()
                break
        if not found and longest > 1:  # it has swallowed the rows below it
            raise NextstopError(
                f'{name} line {first + at}: a quote (") opens a value and is not closed. '
                'Close it, and write a quote inside a quoted value as "".'
            )
        row, count = found[0] if found else (next(csv.reader([lines[at]], dialect, strict=False)), 1)
        rows.append(row)
        starts.append(at + count)
    broken = pa.array([_fault(row, len(row), width) for row in rows], TEXT)
    columns = zip(*(row if len(row) == width else [""] * width for row in rows), strict=True)
    return RawBatch([pa.array(column, TEXT) for column in columns], np.array(starts[:-1]), broken), len(lines)


def _doubled(text: str) -> str:
    return text.replace('\\"', '""')


def _fault(cells: list[str], count: int, width: int) -> str | None:
    return f"{count} in place of {width}" if count != width and "".join(cells).strip(' \t"`\x1a') else None


def _has_stray_quote(text: TextFile, line: int) -> bool:
    """Return whether a field goes on after its closing quote. Most TSV has no quoting, and then quotes are text."""

    def is_stray(text: str, before: int) -> bool:
        return any(field.lastgroup and field.start() < before for field in _QUOTED_FIELD.finditer(text))

    blocks = pairwise(chain(text.blocks(rules.MAX_LINE_CHARS, line), [""]))
    return any(
        all(is_stray(way(block + more), len(block)) for way in (str, _doubled))
        for block, more in blocks
        if '"' in block
    )
