"""Validated check-ins in stream order."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nextstop.checkins.findings import Findings
from nextstop.checkins.records import Checkin, Place
from nextstop.checkins.spill import release_memory, release_pages

SCHEMA = pa.schema(
    {
        "user_id": pa.string(),
        "poi_id": pa.string(),
        "timestamp": pa.timestamp("us", tz="UTC"),
        "utc_offset_s": pa.int32(),
        "latitude": pa.float64(),
        "longitude": pa.float64(),
        "category": pa.string(),
        "name": pa.string(),
        "zone": pa.string(),
        "private": pa.bool_(),
    }
)
_HASHED_ROWS = 1 << 16  # part of what a digest is
_SCANNED_ROWS = 1 << 20


@dataclass(frozen=True, repr=False)
class Checkins:
    """Check-ins ordered by time, without duplicates, and the catalogue of places that came with them.

    Every row has a position. Its other place columns are those of that row alone, null where it gave none.
    A long stream lies in a file. What is read of `table` directly stays resident; the methods here let it go again.
    """

    table: pa.Table  # with SCHEMA
    catalogue: tuple[Place, ...] = ()
    findings: Findings = field(default_factory=Findings)  # of the whole reading, in a slice too

    def __len__(self) -> int:
        return self.table.num_rows

    def __repr__(self) -> str:
        return f"<{len(self):,} check-ins>"

    def __getitem__(self, positions: slice) -> "Checkins":
        return replace(self, table=self.table[positions])

    def __iter__(self) -> Iterator[Checkin]:
        return chain.from_iterable(map(_records, self.table.to_batches(max_chunksize=4096)))

    def take(self, positions: list[int]) -> "Checkins":
        """Return the check-ins at some positions, without catalogue or findings."""
        return Checkins(self.table.take(pa.array(positions, pa.int64())))

    def values(self, column: str) -> list[Any]:
        """Return one column's values, sooner than Arrow's `to_pylist` does."""
        return self.table[column].to_numpy().tolist()

    def blocks(self, size: int, start: int = 0) -> Iterator["Checkins"]:
        """Yield copies of the check-ins from position `start` on, `size` at a time, without catalogue or findings."""
        for first in range(start, len(self), size):
            batch = pa.concat_batches(self.table.slice(first, size).to_batches())
            release_pages()
            yield Checkins(pa.Table.from_batches([batch]))

    def digest(self) -> str:
        """Return a hash of the rows and the catalogue, however they were read or are stored."""
        # Stored digests must hold, so a place without the newer columns is hashed as it was before them.
        catalogue = [place[:8] if place[8:] == (None, None) else place for place in self.catalogue]
        digest = hashlib.sha256(json.dumps([len(self), catalogue]).encode())
        for block in self.blocks(_HASHED_ROWS):
            for column in block.table.columns:
                values = column.drop_null().combine_chunks()
                digest.update(column.is_valid().to_numpy().tobytes())
                if pa.types.is_string(values.type):
                    digest.update(pc.binary_join(pa.ListArray.from_arrays([0, len(values)], values), "")[0].as_buffer())
                    values = pc.binary_length(values)
                digest.update(values.to_numpy(zero_copy_only=False).tobytes())
        release_memory()
        return digest.hexdigest()

    @property
    def categories(self) -> set[str]:
        """Every category that a check-in or the catalogue names."""
        return set(filter(None, self._distinct("category").to_pylist()))

    @property
    def place_count(self) -> int:
        count = len(self._distinct("poi_id"))
        release_memory()
        return count

    @property
    def times_s(self) -> NDArray[np.float64]:
        """Each check-in's instant, in seconds since 1970."""
        times_s = _seconds(self.table["timestamp"])
        release_pages()
        return times_s

    def _distinct(self, column: str) -> pa.Array:
        seen = pa.array([getattr(place, column) for place in self.catalogue], pa.string()).unique()
        for first in range(0, len(self), _SCANNED_ROWS):
            seen = pa.chunked_array([seen, *self.table[column].slice(first, _SCANNED_ROWS).chunks]).unique()
            release_pages()
        return seen


NO_CHECKINS = Checkins(SCHEMA.empty_table())


def _records(batch: pa.RecordBatch) -> Iterator[Any]:
    # `tuple.__new__` spares each record the Python call of its constructor.
    fields = [_values(batch[name]) if name in SCHEMA.names else repeat(None) for name in Place._fields]
    places = map(tuple.__new__, repeat(Place), zip(*fields, strict=False))
    times_s, offsets_s = _seconds(batch["timestamp"]).tolist(), _values(batch["utc_offset_s"])
    rows = zip(_values(batch["user_id"]), places, times_s, offsets_s, strict=False)
    release_pages()
    return map(tuple.__new__, repeat(Checkin), rows)


def _values(column: pa.Array) -> Iterable[Any]:
    return repeat(None) if column.null_count == len(column) else column.to_pylist()


def _seconds(timestamps: pa.Array | pa.ChunkedArray) -> NDArray[np.float64]:
    return timestamps.cast(pa.int64()).to_numpy() / 1e6
