"""Choosing a raw table's columns, and reading those."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextstop.checkins.formats.headers import Headers
from nextstop.checkins.formats.json_objects import follow_path
from nextstop.checkins.formats.raw_table import RawTable
from nextstop.checkins.spill import stored_table
from nextstop.checkins.validation.source_file import TEXT, SourceFile, mask
from nextstop.errors import NextstopError


def load(name: str, raw: RawTable, wanted: Headers, constants: dict[str, str]) -> SourceFile:
    """Return the wanted columns under the product's names. `constants` are further columns, each with one value."""
    headers, width = [*raw.headers, *constants], len(raw.headers)
    found = wanted.choose(headers, width, f"{name} {raw.unit} {raw.header_line}" if raw.header_line else name)
    # A guess is dropped if its values cannot be read as text, or as in a rank or a binary geometry, hold no pair.
    for column, index in list(found.items()):
        shape = {"rival": ".", "position": r"\d[^,]*[ ,].*\d"}.get(column.split()[0])
        if shape and index < width and column not in wanted.chosen and not _may_hold(raw, index, shape):
            del found[column]
    own = {column: index for column, index in found.items() if index < width}
    paths = {column: wanted.path_within(column, headers[index]) for column, index in found.items()}

    def batches() -> Iterator[pa.Table]:
        for values, lines, broken in raw.read(list(own.values())):
            columns = {
                column: pa.repeat(constants[headers[found[column]]], len(lines)) for column in found.keys() - own
            }
            columns |= dict(zip(own, values, strict=True))
            columns |= {column: follow_path(columns[column], path) for column, path in paths.items() if path}
            table = pa.table(
                columns | {"line": lines.astype(np.uint32), "broken": broken or pa.nulls(len(lines), TEXT)}
            )
            yield _without_filler(table, {column: headers[own[column]] for column in own}) if raw.header_line else table

    rivals = {column: headers[index] for column, index in found.items() if column.startswith("rival")}
    used = {column: headers[index] + paths[column] for column, index in found.items() if column not in rivals}
    unused = [header for index, header in enumerate(headers) if header and index not in map(found.get, used)]
    source = SourceFile(name, stored_table(batches()), used, unused, raw.unit, list(raw.notes), rivals)
    source.reject(mask(source.table["broken"].is_valid()), raw.broken_by, values=source.table["broken"])
    return source


def _may_hold(raw: RawTable, index: int, shape: str) -> bool:
    with suppress(NextstopError, pa.ArrowException, KeyError):
        texts = [text for text in next(raw.read([index])).columns[0][:1000].cast(TEXT).to_pylist() if text]
        return not texts or any(re.search(shape, text[:200]) for text in texts)
    return False


def _without_filler(table: pa.Table, headers: dict[str, str]) -> pa.Table:
    """Drop empty rows, and the header again where files were joined."""
    filler = mask(table["broken"].is_null())
    for column, header in headers.items():
        filler = filler & mask(pc.is_in(pc.utf8_trim(table[column], " \t\x1a"), pa.array(["", header])))
        if not filler.any():
            return table
    return table.filter(np.logical_not(filler))
