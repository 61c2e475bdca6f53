"""Checked rows in 56 bytes each, with every distinct text kept once."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nextstop.checkins import rules
from nextstop.checkins.stream import SCHEMA

CODED = ("user_id", "poi_id", "category", "name", "zone", "private")
# `time_us` and `offset_s` are a clock's reading at first, and the instant and the local offset once settled.
ROW = np.dtype(
    [("time_us", "i8"), ("offset_s", "f4"), ("column_offset_s", "f4"), ("latitude", "f8"), ("longitude", "f8")]
    + [(column, "i4") for column in CODED]
)
Rows = NDArray[np.void]  # of ROW
Words = dict[str, pa.Array]  # for each coded column, the value of each code


class RowStore:
    """The rows of all files in the order read, bad ones among them."""

    def __init__(self) -> None:
        self._bytes = bytearray()  # grows in place, where joining arrays would need the memory twice
        self._codes = {column: defaultdict[object, int](count().__next__) for column in CODED}

    def __len__(self) -> int:
        return len(self._bytes) // ROW.itemsize

    def append(self, columns: dict[str, pa.Array | np.ndarray]) -> None:
        rows = np.empty(len(columns["time_us"]), ROW)
        for column, values in columns.items():
            rows[column] = self._encode(column, values) if column in CODED else values
        self._bytes += rows.tobytes()

    def keep_first(self, rows: int) -> None:
        del self._bytes[rows * ROW.itemsize :]

    def finish(self) -> tuple[Rows, Words]:
        words = {column: pa.array(list(self._codes.pop(column)), SCHEMA.field(column).type) for column in CODED}
        return np.frombuffer(self._bytes, ROW), words

    def _encode(self, column: str, values: pa.Array) -> NDArray[np.int32]:
        encoded = values.dictionary_encode(null_encoding="encode")
        codes = np.fromiter(map(self._codes[column].__getitem__, encoded.dictionary.to_pylist()), np.int32)
        return codes[encoded.indices.to_numpy()]


def as_batches(rows: Rows, words: Words, order: NDArray[np.int64]) -> Iterator[pa.RecordBatch]:
    """Settled rows in that order, with `SCHEMA`."""
    for start in range(0, len(order), rules.BATCH_ROWS):
        batch = rows.take(order[start : start + rules.BATCH_ROWS])
        columns = {column: words[column].take(batch[column]) for column in CODED}
        columns |= {"timestamp": batch["time_us"], "utc_offset_s": batch["offset_s"].astype(np.int32)}
        columns |= {"latitude": batch["latitude"], "longitude": batch["longitude"]}
        yield pa.record_batch(columns, SCHEMA)
