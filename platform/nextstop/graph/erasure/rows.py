"""Taking erased users' rows out of check-ins that were read from older files."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.spill import stored_table
from nextstop.checkins.stream import SCHEMA, Checkins
from nextstop.checkins.validation.rules import BATCH_ROWS, MAX_AHEAD_S
from nextstop.graph.config import GraphConfig
from nextstop.graph.erasure.footprint import footprint
from nextstop.graph.erasure.tombstones import Tombstones
from nextstop.graph.graph import Graph


def without_erased(checkins: Checkins, tombstones: Tombstones, privacy: PrivacyConfig) -> Checkins:
    """Return the check-ins as an erasure would leave them: the users' homes go, or stay private if others go there."""
    until_s = {each: tombstones.until_s(each) + MAX_AHEAD_S for each in checkins.table["user_id"].unique().to_pylist()}
    until_s = {user_id: time_s for user_id, time_s in until_s.items() if time_s > -math.inf}
    ids = {*checkins.table["poi_id"].unique().to_pylist(), *(place.poi_id for place in checkins.catalogue)}
    marked = set(filter(tombstones.has_place, ids))
    if not (until_s or marked):
        return checkins
    theirs = _where(checkins, "user_id", set(until_s)).table["poi_id"].unique().to_pylist()
    graph = Graph(GraphConfig(former_places=len(ids)), privacy, has_paths=False)  # of those places alone
    for place in checkins.catalogue:
        graph.edit(place)
    for checkin in _where(checkins, "poi_id", {*theirs, *marked}):
        is_later = checkin.time_s > until_s.get(checkin.user_id, math.inf)  # and so a new user's
        graph.add(checkin._replace(user_id=f" {checkin.user_id}") if is_later else checkin)
    personal, private = map(set, footprint(graph, until_s, marked))
    users, limits_s = pa.array(list(until_s), pa.string()), np.array([*until_s.values(), -math.inf])

    def kept() -> Iterator[pa.RecordBatch]:
        for block in checkins.blocks(BATCH_ROWS):
            is_kept = block.times_s > limits_s[pc.index_in(block.table["user_id"], users).fill_null(-1).to_numpy()]
            flags = pc.if_else(
                pc.is_in(block.table["poi_id"], pa.array(list(private), pa.string())), True, block.table["private"]
            )
            table = block.table.set_column(SCHEMA.get_field_index("private"), "private", flags)
            yield from table.filter(is_kept).to_batches()

    catalogue = tuple(place for place in checkins.catalogue if place.poi_id not in personal)
    return replace(checkins, table=stored_table(kept(), SCHEMA), catalogue=catalogue)


def _where(checkins: Checkins, column: str, values: set[str]) -> Checkins:
    return Checkins(checkins.table.filter(pc.is_in(checkins.table[column], pa.array(list(values), pa.string()))))
