"""Public venues that were listed too lately to have visitors. No path leads to them, so they are drawn by lot."""

import math

from nextstop.candidates.query import Query, distance_km
from nextstop.candidates.top_k import TopK, offer
from nextstop.graph import schema
from nextstop.graph.geometry import cubes_within
from nextstop.graph.schema import DAY_S, Arrays
from nextstop.numerics.kernels import kernel, routine

DRAWN = 3  # for one request
_VISITORS = 3  # with this many, a place is no longer new
_RADII_KM = 0.5, 2.0
_DEPTH = 32  # from the end of a cube's list, where the least visited are


@kernel
def is_newly_listed(graph: Arrays, place: int) -> bool:
    record = graph.places[place]
    return record["catalogued"] and record["shared"] and record["visitors"] < _VISITORS


@kernel
def lot(query: Query, place: int) -> float:
    """Return a number between 0 and 1 that is the same for one user and place all day."""
    mixed = ((query.user + 2) * 7919 + place * 104_729 + math.floor(query.local_s / DAY_S) * 31) % 2_147_483_647
    for _ in range(3):
        mixed = (mixed ^ mixed >> 15) * 48_271 % 2_147_483_647
    return (mixed + 0.5) / 2_147_483_647


@routine
def draw(graph: Arrays, query: Query, top_k: TopK) -> None:
    """Fill the open span with newly listed places around the query's origin. The closer ones win more often."""
    if not query.located:
        return
    for radius_km in _RADII_KM:
        for cube in top_k.cubes[: cubes_within(query.origin, radius_km, top_k.cubes)]:
            listed = schema.ranked(graph, schema.IN_CUBE, cube)
            for at in range(max(0, len(listed) - _DEPTH), len(listed)):
                place = listed[at]["member"]
                if is_newly_listed(graph, place):
                    remoteness = 0.3 + distance_km(graph, query, place)
                    offer(graph, query, top_k, place, math.log(lot(query, place)) * remoteness * remoteness)
