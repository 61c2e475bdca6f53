"""How several methods' lists did on some held-out check-ins, in columns. Whoever has the graph works them out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nextstop.graph.geometry import distances_km
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE

PREDICTIONS = pa.schema(
    {
        "user_id": pa.string(),
        "timestamp": pa.timestamp("us", tz="UTC"),
        "poi_id": pa.string(),
        "recommended": pa.list_(pa.string()),
    }
)
SCORED = np.dtype([("position", "i8"), ("time_s", "f8"), ("place", "i8"), ("is_first_visit", "?")], align=True)


class ScoredRows(NamedTuple):
    position: NDArray[np.int64]  # in the stream
    ranks: NDArray[np.float64]  # (rows, methods): of the true place, as `ranks_of` gives them
    new_ranks: NDArray[np.float64]  # the same in a list of new places only, for a first visit; else NaN
    km: NDArray[np.float64]  # from the list's first place to the true one; NaN for an empty list
    categories: NDArray[np.object_]  # (rows, methods + 1): of each list's first place, and last of the true one
    predictions: pa.Table  # PREDICTIONS, of the first method

    def take(self, rows: NDArray[np.int64]) -> "ScoredRows":
        return ScoredRows._make([*(column[rows] for column in self[:-1]), self.predictions.take(rows)])


def scored_rows(
    graph: Graph, checkins: NDArray[np.void], user_ids: Sequence[str], lists: NDArray[np.int32]
) -> ScoredRows:
    """`checkins` have the fields of SCORED. `lists` is (rows, methods, 2, length): the usual one, and of new places."""
    true, tops, points = checkins["place"], lists[:, :, 0, 0], graph.arrays.places["point"]
    ranks = ranks_of(lists, true[:, None, None])
    km = np.where(tops == NONE, np.nan, distances_km(points[tops], points[true][:, None]))
    is_listed, poi_id = lists[:, 0, 0] != NONE, graph.places.ids.__getitem__
    recommended = pa.array(map(poi_id, lists[:, 0, 0][is_listed].tolist()), pa.string())
    columns = [
        user_ids,
        np.round(checkins["time_s"] * 1e6).astype(np.int64),
        list(map(poi_id, true.tolist())),
        pa.ListArray.from_arrays(np.append(0, is_listed.sum(1).cumsum()), recommended),
    ]
    return ScoredRows(
        checkins["position"].copy(),
        ranks[..., 0],
        np.where(checkins["is_first_visit"][:, None], ranks[..., 1], np.nan),
        km,
        graph.category_keys(np.column_stack([tops, true])),
        pa.table(columns, schema=PREDICTIONS),
    )


def merged(shards: Sequence[ScoredRows]) -> ScoredRows | None:
    """Return the rows of all shards, in stream order."""
    if len(shards) <= 1:
        return shards[0] if shards else None
    *columns, predictions = zip(*shards, strict=True)
    joined = ScoredRows._make([*map(np.concatenate, columns), pa.concat_tables(predictions)])
    return joined.take(joined.position.argsort())


def ranks_of(rankings: NDArray[np.integer], places: NDArray[np.integer]) -> NDArray[np.float64]:
    """Return where each true place is in its ranking, counting from 1, or infinity if it is not there."""
    is_true = rankings == places[..., None]
    return np.where(is_true.any(-1), is_true.argmax(-1) + 1, np.inf)
