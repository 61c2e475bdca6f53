"""Checked rows as NumPy columns, in which each text is a code."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from nextstop.checkins.spill import release_memory, release_pages
from nextstop.checkins.stream import SCHEMA
from nextstop.checkins.validation import rules


@dataclass
class Rows:
    """Codes index `words`. A code or a flag is -1 where nothing is said."""

    columns: dict[str, np.ndarray]
    words: dict[str, pa.Array]

    @classmethod
    def of(cls, table: pa.Table) -> "Rows":
        rows = cls({}, {"private": pa.array([False, True])})
        for name in table.column_names:
            values, table = table[name], table.drop_columns(name)  # so that the rows are never held twice
            if pa.types.is_dictionary(values.type):
                chunks = values.unify_dictionaries().chunks
                rows.words[name], values = chunks[-1].dictionary, pa.chunked_array([each.indices for each in chunks])
            values = values.cast(pa.int8()) if name == "private" else values
            rows.columns[name] = np.concatenate([chunk.fill_null(-1).to_numpy() for chunk in values.chunks])
            release_memory()
        return rows

    def __getitem__(self, column: str) -> np.ndarray:
        return self.columns[column]

    def take(self, rows: Any) -> "Rows":
        return Rows({name: values[rows] for name, values in self.columns.items()}, self.words)

    def said(self, column: str, codes: np.ndarray) -> pa.Array:
        return self.words[column].take(pa.array(codes, mask=codes < 0))

    def first_at_each_place(self, among: np.ndarray) -> np.ndarray:
        """Return for each place's code its first row in `among`, or -1."""
        first = np.full(len(self.words["poi_id"]), -1)
        first[self["poi_id"][among[::-1]]] = among[::-1]  # of several writes to one cell, the last holds
        return first

    def as_batches(self, order: np.ndarray) -> Iterator[pa.RecordBatch]:
        """Yield settled rows in that order, with the stream's schema."""
        for start in range(0, len(order), rules.BATCH_ROWS):
            batch = self.take(order[start : start + rules.BATCH_ROWS])
            columns = batch.columns | {column: self.said(column, batch[column]) for column in self.words}
            yield pa.record_batch(columns | {"utc_offset_s": batch["utc_offset_s"].astype(np.int32)}, SCHEMA)


def encoded(values: Any) -> tuple[np.ndarray, pa.Array]:
    """Return each value's index among the distinct ones, and those. Null is one of them."""
    chunks = pa.chunked_array([values] if isinstance(values, pa.Array) else values).dictionary_encode("encode").chunks
    release_pages()
    return np.concatenate([chunk.indices.to_numpy() for chunk in chunks]), chunks[-1].dictionary
