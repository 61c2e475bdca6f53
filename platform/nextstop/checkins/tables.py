"""Tables whose columns have types: Parquet, Arrow and pandas."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nextstop.checkins.headers import Headers
from nextstop.checkins.source import Source
from nextstop.errors import NextstopError


def read_parquet(name: str, content: bytes, wanted: Headers) -> Source:
    try:
        with pq.ParquetFile(pa.BufferReader(content)) as parquet:
            names = parquet.schema_arrow.names
            return _source(name, names, lambda index: parquet.read([names[index]]).column(0), wanted)
    except (pa.ArrowException, OSError, UnicodeError):
        raise NextstopError(f"{name} is Parquet, but cut short or damaged. Copy or export it again.") from None


def read_table(name: str, table: pa.Table | pd.DataFrame, wanted: Headers) -> Source:
    if isinstance(table, pa.Table):
        return _source(name, table.column_names, table.column, wanted)
    levels = [level for level in table.index.names if level is not None and level not in table.columns]
    frame = table.reset_index(levels) if levels else table
    return _source(name, list(map(str, frame.columns)), lambda index: _from_pandas(frame.iloc[:, index]), wanted)


def _source(name: str, names: list[str], column_at: Callable[[int], pa.ChunkedArray], wanted: Headers) -> Source:
    found = wanted.choose(names, name)
    columns = {}
    for column, index in found.items():
        values = column_at(index)
        try:
            columns[column] = _plain(values).combine_chunks()
        except pa.ArrowException:
            raise NextstopError(f"{name}: {column} holds {values.type}. Store it as text or numbers.") from None
    headers = {column: names[index] for column, index in found.items()}
    return Source(name, columns, headers, np.arange(1, len(columns["poi_id"]) + 1), unit="row")


def _plain(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Floats and instants stay as they are. All else is read as its text would be."""
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_floating(values.type) or pa.types.is_timestamp(values.type):
        return values
    if isinstance(values.type, pa.UuidType):
        return pa.chunked_array([[uuid and str(uuid) for uuid in values.to_pylist()]], pa.large_string())
    return values.cast(pa.large_string())


def _from_pandas(series: pd.Series) -> pa.ChunkedArray:
    # Arrow would refuse a mix of numbers and text, and would move datetimes with several offsets to the first one.
    if series.dtype == object or isinstance(series.dtype, pd.CategoricalDtype):
        texts = [None if gap else _cell_text(cell) for cell, gap in zip(series, series.isna(), strict=True)]
        return pa.chunked_array([texts], pa.large_string())
    return pa.table({"": pa.array(series, from_pandas=True)}).column(0)


def _cell_text(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    text = str(cell).encode(errors="replace").decode()
    return text.removesuffix(".0") if isinstance(cell, float | np.floating) else text
