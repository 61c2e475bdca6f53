"""Validated check-ins in stream order."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nextstop.checkins.findings import Findings
from nextstop.checkins.records import Checkin, Place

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
_PLACE_COLUMNS = [name for name in Place._fields if name in SCHEMA.names]


@dataclass(frozen=True, repr=False)
class Checkins:
    """Check-ins ordered by time, without duplicates, and the catalogue of places that came with them.

    Every row has a position. Its other place columns are those of that row alone, null where it gave none.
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
        for batch in self.table.to_batches(max_chunksize=4096):
            places = map(Place, *(batch[name].to_pylist() for name in _PLACE_COLUMNS))
            times_s = _seconds(batch["timestamp"]).tolist()
            yield from map(Checkin, batch["user_id"].to_pylist(), places, times_s, batch["utc_offset_s"].to_pylist())

    @property
    def categories(self) -> set[str]:
        """Every category that a check-in or the catalogue names."""
        named = (*self.table["category"].unique().to_pylist(), *(place.category for place in self.catalogue))
        return {category for category in named if category}

    @property
    def place_count(self) -> int:
        return len({*self.table["poi_id"].unique().to_pylist(), *(place.poi_id for place in self.catalogue)})

    @property
    def times_s(self) -> NDArray[np.float64]:
        """Each check-in's instant, in seconds since 1970."""
        return _seconds(self.table["timestamp"])


def _seconds(timestamps: pa.Array | pa.ChunkedArray) -> NDArray[np.float64]:
    return timestamps.cast(pa.int64()).to_numpy() / 1e6
