"""Tables whose columns have types: Parquet, Arrow and pandas. A struct's fields are columns with dotted names."""

import json
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nextstop.checkins.formats.raw_table import RawBatch, RawTable
from nextstop.checkins.validation import rules
from nextstop.checkins.validation.source_file import TEXT
from nextstop.errors import NextstopError


def split_parquet(file: IO[bytes]) -> RawTable:
    # With a buffer, a row group is read a page at a time, however large it is.
    parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us")
    empty = _flat(parquet.schema_arrow.empty_table())
    in_utc = {column.path for column in parquet.schema if column.physical_type == "INT96"}  # as Spark writes times

    def read(indexes: list[int]) -> Iterator[RawBatch]:
        names, first = [empty.column_names[index] for index in indexes], 1
        batches = parquet.iter_batches(rules.BATCH_ROWS, columns=names, use_threads=False)
        for table in (_flat(pa.table(batch)) for batch in batches) if parquet.metadata.num_rows else [empty]:
            typed = (table[name].cast(pa.timestamp("us", "UTC")) if name in in_utc else table[name] for name in names)
            yield RawBatch(list(map(_plain, names, typed)), np.arange(first, first := first + len(table)))

    return RawTable(empty.column_names, read)


def split_table(table: pa.Table | pd.DataFrame) -> RawTable:
    if isinstance(table, pd.DataFrame):
        levels = [level for level in table.index.names if level is not None and level not in table.columns]
        table = table.reset_index(levels) if levels else table
    table = _flat(table) if isinstance(table, pa.Table) else table
    names = table.column_names if isinstance(table, pa.Table) else list(map(str, table.columns))

    def read(indexes: list[int]) -> Iterator[RawBatch]:
        for start in range(0, len(table) or 1, rules.BATCH_ROWS):
            rows = slice(start, min(start + rules.BATCH_ROWS, len(table)))
            typed = (table[at][rows] if isinstance(table, pa.Table) else _arrow(table.iloc[rows, at]) for at in indexes)
            yield RawBatch(
                list(map(_plain, (names[at] for at in indexes), typed)), np.arange(rows.start, rows.stop) + 1
            )

    return RawTable(names, read)


def _flat(table: pa.Table) -> pa.Table:
    return _flat(table.flatten()) if any(map(pa.types.is_struct, table.schema.types)) else table


def _plain(name: str, values: Any) -> Any:
    """Floats and instants stay as they are, a list becomes JSON, and all else is read as its text would be."""
    values = values.cast(values.type.value_type) if pa.types.is_dictionary(values.type) else values
    if pa.types.is_floating(values.type) or pa.types.is_timestamp(values.type):
        return values
    if pa.types.is_nested(values.type) or isinstance(values.type, pa.UuidType):
        return pa.array(
            [None if cell is None else _text(cell) for cell in values.to_pylist(maps_as_pydicts="lossy")], TEXT
        )
    try:
        texts = values.cast(TEXT)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise NextstopError(f"The column {rules.quoted(name)} holds {values.type}. Store text or numbers.") from None
    return pc.replace_substring_regex(texts, r"^(0)E-\d+$|\.0+$", r"\1") if pa.types.is_decimal(values.type) else texts


def _arrow(series: pd.Series) -> pa.Array:
    # Arrow would refuse a mix of numbers and text, and would move datetimes with several offsets to the first one.
    if series.dtype == object or isinstance(series.dtype, pd.CategoricalDtype):
        return pa.array([None if gap else _text(cell) for cell, gap in zip(series, series.isna(), strict=True)], TEXT)
    try:
        return pa.array(series, from_pandas=True)
    except pa.ArrowException:
        raise NextstopError(
            f"The column {rules.quoted(series.name)} holds {series.dtype}. Store text or numbers."
        ) from None


def _text(cell: object) -> str:
    cell = cell.tolist() if isinstance(cell, np.ndarray) else cell
    is_nested = isinstance(cell, list | dict)
    return rules.as_text(rules.NESTED + json.dumps(cell, default=str, ensure_ascii=False) if is_nested else cell)
