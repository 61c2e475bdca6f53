"""Lists of suggestions in a model's folder."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from nextstop.feedback import GivenList
from nextstop.files.atomic import open_private

_TYPES = *[pa.string()] * 3, *[pa.float64()] * 3, *[pa.large_string()] * 3, *[pa.large_binary()] * 2
_SCHEMA = pa.schema(zip(GivenList._fields, _TYPES, strict=True))


def write_lists(path: Path, lists: Sequence[GivenList]) -> None:
    columns = list(zip(*(each.to_row() for each in lists), strict=True)) or [()] * len(_SCHEMA)
    with open_private(path) as file:
        pq.write_table(pa.table(columns, schema=_SCHEMA), file)


def read_lists(path: Path) -> tuple[GivenList, ...]:
    with pq.ParquetFile(path) as file:
        columns = [column.to_pylist() for column in file.read(use_threads=False).columns]
    return tuple(map(GivenList.from_row, zip(*columns, strict=True)))
