"""`predictions.parquet`, written as the predictions are made."""

import os
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from nextstop.files.atomic import open_private
from nextstop.policy.scored_rows import PREDICTIONS

_GROUP_ROWS = 16_384


class PredictionsFile:
    def __init__(self, path: Path) -> None:
        self._file = open_private(path)
        self._writer = pq.ParquetWriter(self._file, PREDICTIONS)
        self._rows = PREDICTIONS.empty_table()

    def add(self, predictions: pa.Table) -> None:
        self._rows = pa.concat_tables([self._rows, predictions])
        if len(self._rows) >= _GROUP_ROWS:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._writer.close()
        self._file.flush()
        os.fsync(self._file.fileno())
        self._file.close()

    def _flush(self) -> None:
        if self._rows:
            self._writer.write_table(self._rows)
            self._rows = PREDICTIONS.empty_table()


def join_predictions(parts: Iterable[Path], path: Path) -> None:
    with open_private(path) as file, pq.ParquetWriter(file, PREDICTIONS) as writer:
        for part in parts:
            for batch in pq.ParquetFile(part).iter_batches(_GROUP_ROWS):
                writer.write_batch(batch.cast(PREDICTIONS))
