"""JSON Lines. Arrow's reader guesses types, which loses UTC offsets and fails where ids are both numbers and text."""

import io
import json
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from nextstop.checkins.headers import Headers
from nextstop.checkins.rules import Cause
from nextstop.checkins.source import Fault, Source
from nextstop.errors import NextstopError

_BATCH_LINES = 20_000  # Python objects live for one batch only
# Numbers stay as they were written, so no id loses digits. pandas writes 7 as 7.0 in a column that has a gap.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=lambda text: text.removesuffix(".0"), parse_constant=str)


def read_json_lines(name: str, text: bytes, wanted: Headers) -> Source:
    """Read UTF-8 text with one object on each line. A key that an object lacks is an empty cell."""
    numbered = enumerate(io.BytesIO(text), 1)
    keys: dict[str, None] = {}
    tables, lines, broken = [], [], []
    while batch := list(islice(numbered, _BATCH_LINES)):
        decoded = {number: _decode(line) for number, line in batch if line.strip()}
        rows = {number: row for number, row in decoded.items() if isinstance(row, dict)}
        broken += [number for number in decoded if number not in rows]
        keys |= {key: None for row in rows.values() for key in row}
        lines.append(np.fromiter(rows, np.int64))
        columns = {"": pa.nulls(len(rows))}  # holds the length of a batch that has no known key
        for key in filter(wanted.knows, keys):
            values = [row.get(key) for row in rows.values()]
            columns[repr(key)] = pa.array(
                [v if type(v) is str and v.isascii() else _text(v) for v in values], pa.large_string()
            )
            columns[f"nested {key!r}"] = pa.array([isinstance(value, list | dict) for value in values], pa.bool_())
        tables.append(pa.table(columns))
    row_lines = np.concatenate(lines)
    if not len(row_lines):
        raise NextstopError(f"{name} line {broken[0]}: {Cause.NOT_AN_OBJECT.reason}. {Cause.NOT_AN_OBJECT.remedy}")

    table = pa.concat_tables(tables, promote_options="default")
    found = wanted.choose(list(keys), f"{name} line {row_lines[0]}")
    headers = {column: list(keys)[index] for column, index in found.items()}
    faults = [Fault(Cause.NOT_AN_OBJECT, "", np.array(broken), pa.repeat("", len(broken)))] if broken else []
    columns = {column: table[repr(key)].combine_chunks() for column, key in headers.items()}
    source = Source(name, columns, headers, row_lines, faults=faults)
    for column, key in headers.items():
        source.reject(table[f"nested {key!r}"].fill_null(False).to_numpy(), Cause.NESTED, column)
    return source


def _decode(line: bytes) -> Any:
    try:
        return _DECODER.decode(line.decode())
    except (ValueError, RecursionError):
        return None


def _text(value: Any) -> str | None:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair
    return str(value).lower() if isinstance(value, bool) else None
