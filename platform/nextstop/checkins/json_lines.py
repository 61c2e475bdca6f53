"""JSON Lines. Arrow's reader guesses types, which loses UTC offsets and fails where ids are both numbers and text."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa

from nextstop.checkins import rules
from nextstop.checkins.headers import Headers
from nextstop.checkins.rules import Cause
from nextstop.checkins.source import Batches, Fault, Source, mask
from nextstop.checkins.text import line_blocks
from nextstop.errors import NextstopError

# Numbers stay as they were written, so no id loses digits. pandas writes 7 as 7.0 in a column that has a gap.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=lambda text: text.removesuffix(".0"), parse_constant=str)


def read_json_lines(name: str, text: IO[str], wanted: Headers, scratch: IO[bytes]) -> Batches:
    """Read text with one object on each line. A key that an object lacks is an empty cell.

    The last line may bring a key that changes which column is which, so the decoded batches wait in `scratch`.
    """
    keys: dict[str, None] = {}
    broken: list[np.ndarray] = []  # by batch
    line, first_line = 1, 0
    for block in line_blocks(text, rules.batch_chars()):
        lines = block.split("\n")[:-1]
        decoded = {number: _decode(row) for number, raw in enumerate(lines, line) if (row := raw.strip(" \t\v\f"))}
        rows = {number: row for number, row in decoded.items() if isinstance(row, dict)}
        broken.append(np.array(sorted(decoded.keys() - rows.keys()), np.int64))
        line, first_line = line + len(lines), first_line or next(iter(rows), 0)
        keys |= dict.fromkeys(chain.from_iterable(rows.values()))
        table = _as_table(rows, list(filter(wanted.knows, keys)))
        with pa.ipc.new_stream(scratch, table.schema) as writer:
            writer.write_table(table)
    if not first_line:
        cause = Cause.NOT_AN_OBJECT
        raise NextstopError(f"{name} line {np.concatenate(broken)[0]}: {cause.reason}. {cause.remedy}")
    found = wanted.choose(list(keys), f"{name} line {first_line}")
    headers = {column: list(keys)[index] for column, index in found.items()}

    def batches() -> Iterator[Source]:
        scratch.seek(0)
        for lines in broken:
            table = pa.ipc.open_stream(scratch).read_all()
            columns = {column: _column(table, repr(key), pa.large_string()) for column, key in headers.items()}
            fault = Fault(Cause.NOT_AN_OBJECT, "", lines, pa.repeat("", len(lines)))
            source = Source(name, columns, headers, table["line"].to_numpy(), faults=[fault])
            for column, key in headers.items():
                source.reject(mask(_column(table, f"nested {key!r}", pa.bool_())), Cause.NESTED, column)
            yield source

    return batches


def _as_table(rows: dict[int, dict[str, Any]], keys: list[str]) -> pa.Table:
    columns = {"line": np.fromiter(rows, np.int64)}
    for key in keys:
        values = [row.get(key) for row in rows.values()]
        try:
            columns[repr(key)] = pa.array(values, pa.large_string())
        except (pa.ArrowException, UnicodeError):
            columns[repr(key)] = pa.array(map(_text, values), pa.large_string())
            columns[f"nested {key!r}"] = pa.array([isinstance(value, list | dict) for value in values])
    return pa.table(columns)


def _column(table: pa.Table, name: str, kind: pa.DataType) -> pa.Array:
    return table[name].combine_chunks() if name in table.column_names else pa.nulls(table.num_rows, kind)


def _decode(line: str) -> Any:
    try:
        value, end = _DECODER.raw_decode(line)
    except (ValueError, RecursionError):
        return None
    return value if end == len(line) else None


def _text(value: Any) -> str | None:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair
    return str(value).lower() if isinstance(value, bool) else None
