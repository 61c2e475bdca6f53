"""Places like a given one: of a like kind, and with a like crowd."""

from typing import cast

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict  # the one that pydantic can describe, before Python 3.12

from nextstop.answers.catalogue import place_row
from nextstop.answers.reasons import MIN_OTHERS
from nextstop.answers.requests import checked_k
from nextstop.checkins.places.categories import kind_number
from nextstop.checkins.validation.rules import quoted
from nextstop.errors import NotFoundError
from nextstop.graph import geometry, schema
from nextstop.graph.schema import NONE, Arrays
from nextstop.learning import GraphReplica
from nextstop.numerics.kernels import kernel

# Chosen on two cities' validation slices. The embeddings and Geo-ALM's vectors only drew the lists next door.
_WEIGHTS = {"category": 1.2, "kind": 0.5, "visitors": 2.0, "hours": 2.0, "size": 0.6, "distance": 0.2}
_DEPTH = 128  # of each list that candidates come from
_RADII_KM = 2.0, 16.0
_TO_GO_OUT_TO = kind_number("venue"), kind_number(None)  # any other kind is like itself alone


class SimilarPlace(TypedDict):
    poi_id: str
    name: str | None
    category: str | None
    latitude: float
    longitude: float
    similarity: float  # between 0 and 1, to compare within one list
    distance_km: float


class SimilarPlaces(TypedDict):
    poi_id: str
    places: list[SimilarPlace]


def similar(replica: GraphReplica, poi_id: str | int, k: int = 10) -> SimilarPlaces:
    """Return the `k` public places that are most like a place. One that may be a home has none, and is an error."""
    graph, k = replica.graph, checked_k(k)
    record = graph.arrays.places[row := place_row(graph, poi_id)]
    is_a_venue = record["plainly_public"] and record["privacy"] != schema.PRIVATE and record["point"].any()
    if not (record["shared"] or is_a_venue):
        raise NotFoundError(f"The place {quoted(poi_id)} is not public, so it has no similar places.")
    rows = _candidates(replica, row, k)
    scores = sum(_WEIGHTS[name] * values for name, values in _likenesses(graph.arrays, row, rows).items())
    scores = np.asarray(scores) / sum(_WEIGHTS.values())
    return {
        "poi_id": graph.descriptions[row].poi_id,
        "places": [
            {
                "poi_id": (place := graph.descriptions[int(rows[at])]).poi_id,
                "name": place.name,
                "category": place.category,
                "latitude": cast(float, place.latitude),
                "longitude": cast(float, place.longitude),
                "similarity": round(max(float(scores[at]), 0.0), 6),
                "distance_km": round(geometry.distance_km(record["point"], graph.arrays.places["point"][rows[at]]), 3),
            }
            for at in np.argsort(-scores, kind="stable")[:k]
        ],
    }


def _candidates(replica: GraphReplica, row: int, k: int) -> NDArray[np.int32]:
    """Return public places that a place is linked to, and the most visited of its category, around it and anywhere."""
    graph, cubes = replica.graph.arrays, np.empty(geometry.MOST_CUBES, np.int64)
    lists = [(schema.IN_CATEGORY, int(graph.places["category"][row])), (schema.ANYWHERE, 0)]
    lists.append((schema.ALSO_VISIT_PEOPLE, row))
    found = [schema.ranked(graph, *each)["member"][: max(_DEPTH, k + 1)] for each in lists]
    for radius_km in _RADII_KM:
        for cube in cubes[: geometry.cubes_within(schema.point_of(graph, row), radius_km, cubes)].tolist():
            around = schema.ranked(graph, schema.IN_CUBE, cube)["member"][: 4 * _DEPTH]
            found += around[:8], around[graph.places["category"][around] == graph.places["category"][row]][:16]
    rows = np.unique(np.concatenate([*found, replica.atlas.related["place"][row : row + 1].ravel()]))
    rows = rows[(rows != NONE) & (rows != row)]
    kinds, kind = graph.places["kind"][rows], graph.places["kind"][row]
    is_akin = np.isin(kinds, _TO_GO_OUT_TO) if kind in _TO_GO_OUT_TO else kinds == kind
    return rows[is_akin & (graph.places["indexed_as"][rows] > 0)]


def _likenesses(graph: Arrays, row: int, rows: NDArray[np.int32]) -> dict[str, NDArray]:
    """Return the ways in which places can be like one, each at most 1. Only a public place's crowd counts."""
    one, others = graph.places[row], graph.places[rows]
    km = np.linalg.norm(others["point"] - one["point"], axis=1)
    found = {
        "category": (others["category"] == one["category"]) & (one["category"] != NONE),
        "kind": others["kind"] == one["kind"],
        "size": np.log1p(others["people"]) / np.log1p(max(others["people"].max(initial=0), 1)),
        "distance": 1 - np.log1p(km / 2) / 2 - 50 * (km > 100),
    }
    if not one["shared"]:
        return found
    shared, hours = np.zeros(len(rows)), graph.places["by_hour"][np.append(rows, row)]
    _count_shared_visitors(graph, row, rows, shared)
    hours = np.roll(hours, 1, 1) + 2 * hours + np.roll(hours, -1, 1) + 1
    hours = hours / np.linalg.norm(hours, axis=1, keepdims=True)
    visitors = np.sqrt(shared / np.sqrt((others["people"] + 5.0) * (one["people"] + 5))).clip(max=1)
    return found | {"visitors": visitors, "hours": hours[:-1] @ hours[-1]}


@kernel
def _count_shared_visitors(graph: Arrays, row: int, rows: NDArray[np.int32], shared: NDArray[np.float64]) -> None:
    """From a sample of the place's visitors. One or two in common count as none, or they could point at someone."""
    visitors = schema.ranked(graph, schema.VISITED_BY, row)
    sample = visitors[:_DEPTH]
    for i, other in enumerate(rows):
        count = 0
        for entry in sample:
            count += schema.count(graph, schema.VISITED_BY, other, entry["member"]) > 0
        shared[i] = count * len(visitors) / len(sample) if count >= MIN_OTHERS else 0
