"""Tables whose columns have types: Parquet, Arrow and pandas."""

from collections.abc import Iterator
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nextstop.checkins.formats.headers import Headers
from nextstop.checkins.validation import rules
from nextstop.checkins.validation.source_file import SourceFile
from nextstop.errors import NextstopError


def read_parquet(name: str, file: IO[bytes], wanted: Headers) -> Iterator[SourceFile]:
    try:
        # With a buffer, a row group is read a page at a time, however large it is.
        parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        names = parquet.schema_arrow.names
        headers = {column: names[index] for column, index in wanted.choose(names, name).items()}
        batches = parquet.iter_batches(rules.BATCH_ROWS, columns=list(headers.values()), use_threads=False)
        start = 0
        for batch in batches if parquet.metadata.num_rows else [parquet.schema_arrow.empty_table()]:
            yield _source(name, {column: batch[header] for column, header in headers.items()}, headers, start)
            start += batch.num_rows
    except (pa.ArrowException, OSError, UnicodeError):
        raise NextstopError(f"{name} is Parquet, but cut short or damaged. Copy or export it again.") from None


def read_table(name: str, table: pa.Table | pd.DataFrame, wanted: Headers) -> Iterator[SourceFile]:
    if isinstance(table, pd.DataFrame):
        levels = [level for level in table.index.names if level is not None and level not in table.columns]
        table = table.reset_index(levels) if levels else table
    names = table.column_names if isinstance(table, pa.Table) else list(map(str, table.columns))
    found = wanted.choose(names, name)
    for start in range(0, len(table) or 1, rules.BATCH_ROWS):
        rows = slice(start, start + rules.BATCH_ROWS)
        columns = {
            column: table.column(index)[rows] if isinstance(table, pa.Table) else _from_pandas(table.iloc[rows, index])
            for column, index in found.items()
        }
        yield _source(name, columns, {column: names[index] for column, index in found.items()}, start)


def _source(name: str, typed: dict[str, pa.Array | pa.ChunkedArray], headers: dict[str, str], start: int) -> SourceFile:
    columns = {}
    for column, values in typed.items():
        try:
            columns[column] = _plain(pa.table({"": values}).column(0)).combine_chunks()
        except pa.ArrowException:
            raise NextstopError(f"{name}: {column} holds {values.type}. Store it as text or numbers.") from None
    return SourceFile(name, columns, headers, start + np.arange(1, len(columns["poi_id"]) + 1), unit="row")


def _plain(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Floats and instants stay as they are. All else is read as its text would be."""
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_floating(values.type) or pa.types.is_timestamp(values.type):
        return values
    if isinstance(values.type, pa.UuidType):
        return pa.chunked_array([[uuid and str(uuid) for uuid in values.to_pylist()]], pa.large_string())
    return values.cast(pa.large_string())


def _from_pandas(series: pd.Series) -> pa.Array | pa.ChunkedArray:
    # Arrow would refuse a mix of numbers and text, and would move datetimes with several offsets to the first one.
    if series.dtype == object or isinstance(series.dtype, pd.CategoricalDtype):
        texts = [None if gap else rules.as_text(cell) for cell, gap in zip(series, series.isna(), strict=True)]
        return pa.array(texts, pa.large_string())
    return pa.array(series, from_pandas=True)
