"""Checked rows in 56 bytes each, with every distinct text kept once."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nextstop.checkins.stream import SCHEMA
from nextstop.checkins.validation import rules

CODED = ("user_id", "poi_id", "category", "name", "zone", "private")
# `time_us` and `offset_s` are a clock's reading at first, and the instant and the local offset once settled.
ROW = np.dtype(
    [("time_us", "i8"), ("offset_s", "f4"), ("column_offset_s", "f4"), ("latitude", "f8"), ("longitude", "f8")]
    + [(column, "i4") for column in CODED]
)
Rows = NDArray[np.void]  # of ROW
Words = dict[str, pa.Array]  # for each coded column, the value of each code
_BATCHES_ENCODED = 16  # at a time: each time, the texts seen so far are hashed again


class RowStore:
    """The rows of all files in the order read, bad ones among them."""

    def __init__(self) -> None:
        self._bytes = bytearray()  # grows in place, where joining arrays would need the memory twice
        self._words = {
            column: pa.array([], pa.bool_() if column == "private" else pa.large_string()) for column in CODED
        }
        self._waiting: dict[str, list[pa.Array]] = {column: [] for column in CODED}
        self._encoded = 0  # rows

    def __len__(self) -> int:
        return len(self._bytes) // ROW.itemsize

    def append(self, columns: dict[str, pa.Array | np.ndarray]) -> None:
        rows = np.empty(len(columns["time_us"]), ROW)
        for column, values in columns.items():
            if column in CODED:
                self._waiting[column].append(values)
            else:
                rows[column] = values
        self._bytes += rows.tobytes()
        if len(self) - self._encoded >= _BATCHES_ENCODED * rules.BATCH_ROWS:
            self._encode()

    def keep_first(self, rows: int) -> None:
        self._encode()
        del self._bytes[rows * ROW.itemsize :]
        self._encoded = rows

    def finish(self) -> tuple[Rows, Words]:
        self._encode()
        return np.frombuffer(self._bytes, ROW), self._words

    def _encode(self) -> None:
        if self._encoded == len(self):
            return
        rows = np.frombuffer(self._bytes, ROW)[self._encoded :]
        for column, waiting in self._waiting.items():
            # Codes follow first appearance, so the words so far keep theirs.
            chunks = pa.chunked_array([self._words[column], *waiting]).dictionary_encode("encode").chunks
            rows[column] = np.concatenate([chunk.indices for chunk in chunks])[-len(rows) :]
            self._words[column] = chunks[-1].dictionary
            waiting.clear()
        self._encoded = len(self)


def as_batches(rows: Rows, words: Words, order: NDArray[np.int64]) -> Iterator[pa.RecordBatch]:
    """Settled rows in that order, with `SCHEMA`."""
    for start in range(0, len(order), rules.BATCH_ROWS):
        batch = rows.take(order[start : start + rules.BATCH_ROWS])
        columns = {column: words[column].take(batch[column]) for column in CODED}
        columns |= {"timestamp": batch["time_us"], "utc_offset_s": batch["offset_s"].astype(np.int32)}
        columns |= {"latitude": batch["latitude"], "longitude": batch["longitude"]}
        yield pa.record_batch(columns, SCHEMA)
