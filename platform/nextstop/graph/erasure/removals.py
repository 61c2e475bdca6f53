"""Taking back single check-ins."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextstop.checkins.records import Checkin
from nextstop.checkins.spill import stored_table
from nextstop.checkins.stream import SCHEMA, Checkins
from nextstop.checkins.validation.rules import BATCH_ROWS
from nextstop.graph.erasure.tombstones import hashed
from nextstop.graph.events import Removal
from nextstop.graph.graph import Graph


class RemovedCheckin(NamedTuple):
    """What is remembered of a removal, so that no run brings the check-in back. Of its place it has only a hash."""

    user_id: str
    time_us: int
    salt: bytes
    place_hash: bytes

    @classmethod
    def of(cls, checkin: Checkin, salt: bytes) -> Self:
        time_us = checkin.time_us
        return cls(checkin.user_id, time_us, salt, hashed(f"{time_us} {checkin.place.poi_id}", salt))

    def is_at(self, poi_id: str) -> bool:
        return hashed(f"{self.time_us} {poi_id}", self.salt) == self.place_hash

    def in_graph(self, graph: Graph) -> Removal:
        """Return the event that takes it out of a graph, whose user may not have it."""
        then = (each for each in graph.checkins_of(self.user_id) if each.time_us == self.time_us)
        return Removal(tuple(each for each in then if self.is_at(each.place.poi_id)))


def without_removed(checkins: Checkins, removed: Collection[RemovedCheckin]) -> Checkins:
    """Return check-ins that were read from older files, without those that were taken back."""
    if not removed:
        return checkins
    by_visit: dict[tuple[str, int], list[RemovedCheckin]] = {}
    for each in removed:
        by_visit.setdefault((each.user_id, each.time_us), []).append(each)
    times_us = pa.array([each.time_us for each in removed], pa.int64())

    def kept(table: pa.Table) -> pa.Table:
        is_kept, ticks = np.ones(len(table), bool), table["timestamp"].cast(pa.int64())
        for row in pc.indices_nonzero(pc.is_in(ticks, times_us)).to_pylist():
            then = by_visit.get((table["user_id"][row].as_py(), ticks[row].as_py()), [])
            is_kept[row] = not any(each.is_at(table["poi_id"][row].as_py()) for each in then)
        return table.filter(is_kept)

    return replace(checkins, table=stored_table((kept(block.table) for block in checkins.blocks(BATCH_ROWS)), SCHEMA))
