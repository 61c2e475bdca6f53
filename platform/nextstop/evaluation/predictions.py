"""`predictions.parquet`, written as the predictions are made."""

import os
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from nextstop.checkins.records import Checkin
from nextstop.files.atomic import open_private

_SCHEMA = pa.schema(
    {
        "user_id": pa.string(),
        "timestamp": pa.timestamp("us", tz="UTC"),
        "poi_id": pa.string(),
        "recommended": pa.list_(pa.string()),
    }
)
_GROUP_ROWS = 16_384


class PredictionsFile:
    def __init__(self, path: Path) -> None:
        self._file = open_private(path)
        self._writer = pq.ParquetWriter(self._file, _SCHEMA)
        self._rows: list[tuple[str, int, str, list[str]]] = []

    def add(self, checkin: Checkin, recommended: list[str]) -> None:
        self._rows.append((checkin.user_id, round(checkin.time_s * 1e6), checkin.place.poi_id, recommended))
        if len(self._rows) == _GROUP_ROWS:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._writer.close()
        self._file.flush()
        os.fsync(self._file.fileno())
        self._file.close()

    def _flush(self) -> None:
        if self._rows:
            self._writer.write_table(pa.table(list(zip(*self._rows, strict=True)), schema=_SCHEMA))
            self._rows.clear()


def join_predictions(parts: Iterable[Path], path: Path) -> None:
    with open_private(path) as file, pq.ParquetWriter(file, _SCHEMA) as writer:
        for part in parts:
            for batch in pq.ParquetFile(part).iter_batches(_GROUP_ROWS):
                writer.write_batch(batch.cast(_SCHEMA))
