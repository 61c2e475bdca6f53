"""The kernel of a rollout, which observes just before each check-in of a block, and then counts it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.choice import Search
from nextstop.candidates.query import query_of
from nextstop.features.assemble import Columns, Scene, observe
from nextstop.graph import adjacency, block, counting, schema
from nextstop.graph.schema import NONE
from nextstop.learning import counting_baselines
from nextstop.learning.counting_baselines import Counts
from nextstop.numerics.kernels import direct, kernel

NOTE = np.dtype(
    [
        ("position", "i8"),
        ("time_s", "f8"),
        ("user", "i8"),
        ("place", "i8"),
        ("is_scored", "?"),
        ("is_first_visit", "?"),  # and scored
    ],
    align=True,
)


class Share(NamedTuple):
    """Which check-ins one of several runners observes."""

    runner: int = 0
    runners: int = 1


class Chunk(NamedTuple):
    """The rows that were observed since the policy last acted. Columns without candidates are left to Python."""

    sizes: NDArray[np.int64]  # how many rows `usual` and `of_new_places` have
    notes: NDArray[np.void]
    usual: Columns
    of_new_places: Columns  # for the first visits that are scored
    lists: NDArray[np.int32]  # (rows, methods, 2, RANKED), as for `scored_rows`. The first method is the policy


@direct
@kernel
def go_through(
    scene: Scene,
    counts: Counts,
    rows: NDArray[np.void],
    is_scored: NDArray[np.bool_],
    start: int,
    observe_every: int,
    share: Share,
    asks_for_new: bool,
    searches: tuple[Search, Search],
    chunk: Chunk,
) -> int:
    """Go on from `start` until Python is needed, and return where. Only a single row at the start is observed.

    `is_scored` is cleared for the rows that are not observed. A late check-in is not: the graph knows what followed it.
    """
    graph = scene.graph
    for at in range(start, len(rows)):
        row, (turn, skipped) = rows[at], divmod(graph.position[0], observe_every)
        is_stuck = counting.needs_tending(graph) or adjacency.is_crowded(counts.lists)
        if (row["is_single"] and at > start) or is_stuck or chunk.sizes[0] == len(chunk.notes):
            return at
        is_wanted = turn % share.runners == share.runner and (is_scored[at] or not skipped)
        if is_wanted and counting.is_next(graph, row["user"], row["place"], row["time_s"]):
            _note(scene, counts, row, is_scored[at], asks_for_new, searches, chunk)
        else:
            is_scored[at] = False
        if row["is_single"]:
            return at
        block.count(graph, row)
        if row["is_news"] and counts.methods:
            counting_baselines.count(counts, row["user"], row["place"])
    return len(rows)


@kernel
def _note(
    scene: Scene,
    counts: Counts,
    row: np.void,
    is_scored: bool,
    asks_for_new: bool,
    searches: tuple[Search, Search],
    chunk: Chunk,
) -> None:
    graph, user, place, size = scene.graph, row["user"], row["place"], chunk.sizes[0]
    note, query = chunk.notes[size], query_of(graph, user, row["time_s"], row["utc_offset_s"])
    note["position"], note["time_s"], note["user"], note["place"] = graph.position[0], row["time_s"], user, place
    is_first_visit = place == NONE or user == NONE or not schema.has_visited(graph, user, place)
    note["is_scored"], note["is_first_visit"] = is_scored, is_scored and is_first_visit and asks_for_new
    for new_only in range(1 + note["is_first_visit"]):
        columns = chunk.of_new_places if new_only else chunk.usual
        if columns.candidates.shape[1]:
            observe(scene, query, searches[new_only], columns, chunk.sizes[new_only])
        chunk.sizes[new_only] += 1
        for method in range(counts.methods * is_scored):
            ranking = chunk.lists[size, 1 + method, new_only]
            counting_baselines.write_ranking(counts, graph, method, user, new_only > 0, ranking)
