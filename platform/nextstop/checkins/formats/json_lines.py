"""JSON Lines. Arrow reads the blocks whose objects are all alike, and Python's decoder any other."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import json as arrow_json

from nextstop.checkins.formats.headers import Headers
from nextstop.checkins.formats.text import line_blocks
from nextstop.checkins.validation import rules
from nextstop.checkins.validation.rules import Cause
from nextstop.checkins.validation.source_file import Batches, Fault, SourceFile, mask
from nextstop.errors import NextstopError

# Numbers stay as they were written, so no id loses digits. pandas writes 7 as 7.0 in a column that has a gap.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=lambda text: text.removesuffix(".0"), parse_constant=str)
_TYPES = {str: pa.large_string(), type(None): pa.large_string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_DEGREES: dict[tuple[str, ...], int] = {("latitude",): 90, ("longitude",): 180}


def read_json_lines(name: str, text: IO[str], wanted: Headers, scratch: IO[bytes]) -> Batches:
    """Read text with one object on each line. A key that an object lacks is an empty cell.

    The last line may bring a key that changes which column is which, so the decoded batches wait in `scratch`.
    """
    keys: dict[str, None] = {}
    broken: list[np.ndarray] = []  # by batch
    line, first_line = 1, 0
    for block in line_blocks(text, rules.batch_chars()):
        lines = line + np.arange(block.count("\n"))
        table, found_keys, bad = _read_alike(block, lines, wanted) or _read_any(block, line, wanted)
        keys |= dict.fromkeys(found_keys)
        broken.append(np.array(bad, np.int64))
        line, first_line = line + len(lines), first_line or (table.num_rows and table["line"][0].as_py())
        with pa.ipc.new_stream(scratch, table.schema) as writer:
            writer.write_table(table)
    if not first_line:
        cause = Cause.NOT_AN_OBJECT
        raise NextstopError(f"{name} line {np.concatenate(broken)[0]}: {cause.reason}. {cause.remedy}")
    found = wanted.choose(list(keys), f"{name} line {first_line}")
    headers = {column: list(keys)[index] for column, index in found.items()}

    def batches() -> Iterator[SourceFile]:
        scratch.seek(0)
        for lines in broken:
            table = pa.ipc.open_stream(scratch).read_all()
            columns = {column: _column(table, repr(key), pa.large_string()) for column, key in headers.items()}
            fault = Fault(Cause.NOT_AN_OBJECT, "", lines, pa.repeat("", len(lines)))
            row_lines = table["line"].to_numpy().copy()  # a view would keep the whole batch
            source = SourceFile(name, columns, headers, row_lines, faults=[fault])
            for column, key in headers.items():
                source.reject(mask(_column(table, f"nested {key!r}", pa.bool_())), Cause.NESTED, column)
            yield source

    return batches


class _Block(NamedTuple):
    table: pa.Table  # "line", and the text under each known key
    keys: list[str]
    broken: list[int]  # lines that are no object


def _read_alike(block: str, lines: NDArray[np.int64], wanted: Headers) -> _Block | None:
    """The quick way, for flat objects with the keys and types of the first, and whose numbers lose nothing."""
    if block.count("}\n{") != len(lines) - 1 or re.search(r"-0[,}\s]", block):
        return None
    try:
        # Left to guess, Arrow would take text for times, and drop their UTC offsets.
        schema = pa.schema({key: _TYPES[type(value)] for key, value in json.loads(block[: block.index("\n")]).items()})
        table = arrow_json.read_json(
            pa.BufferReader(content := block.encode()),
            arrow_json.ReadOptions(use_threads=False, block_size=len(content) + 1),
            arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except (pa.ArrowException, ValueError, KeyError, AttributeError, RecursionError):
        return None
    columns = {"line": lines}
    for key in filter(wanted.knows, schema.names):
        # How a float was spelled matters everywhere but in a valid coordinate.
        limit = _DEGREES.get(tuple(wanted.columns_for(key)), -1)
        if table[key].type == pa.float64() and not (np.abs(table[key].drop_null()) <= limit).all():
            return None
        columns[repr(key)] = table[key].cast(pa.large_string())
    return _Block(pa.table(columns), schema.names, []) if table.num_rows == len(lines) else None


def _read_any(block: str, first: int, wanted: Headers) -> _Block:
    lines = enumerate(block.split("\n"), first)
    decoded = {number: _decode(row) for number, line in lines if (row := line.strip(" \t\v\f"))}
    rows = {number: row for number, row in decoded.items() if isinstance(row, dict)}
    keys = list(dict.fromkeys(chain.from_iterable(rows.values())))
    columns = {"line": np.fromiter(rows, np.int64)}
    for key in filter(wanted.knows, keys):
        values = [row.get(key) for row in rows.values()]
        try:
            columns[repr(key)] = pa.array(values, pa.large_string())
        except (pa.ArrowException, UnicodeError):
            columns[repr(key)] = pa.array(map(_text, values), pa.large_string())
            columns[f"nested {key!r}"] = pa.array([isinstance(value, list | dict) for value in values])
    return _Block(pa.table(columns), keys, sorted(decoded.keys() - rows.keys()))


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
