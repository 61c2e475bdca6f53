"""The part of the graph that a block of check-ins touched: its triples, and the contexts of their entities.

Entities of all kinds share one numbering here, as *nodes*.
"""

import itertools
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from nextstop.graph import schema
from nextstop.graph.entities import ENDS, Entity, Relation
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE, Arrays
from nextstop.numerics.kernels import kernel

_KINDS = len(Entity)
_Row = TypeVar("_Row", int, NDArray[np.int64])


def node(kind: Entity, row: _Row) -> _Row:
    return row * _KINDS + kind


def kinds_and_rows(nodes: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    return nodes % _KINDS, nodes // _KINDS


def triples(graph: Graph, visits: dict[int, int]) -> NDArray[np.int64]:
    """Return (head node, relation, tail node) for the latest visits of some users, given how many of each user's.

    A private place is linked to its category and zone alone, or it would carry one visitor's habits to another.
    """
    pairs: dict[Relation, list[tuple[int, int]]] = {relation: [] for relation in Relation}
    shared = graph.arrays.places["shared"]
    for user, count in visits.items():
        places = graph.window(user)["place"][-count - 1 :].tolist()
        pairs[Relation.VISIT] += [(user, place) for place in places[-count:]]
        pairs[Relation.ALSO_VISIT] += itertools.pairwise(places)
    visited = sorted({place for _, place in pairs[Relation.VISIT]})
    pairs[Relation.VISIT] = [(user, place) for user, place in pairs[Relation.VISIT] if shared[place]]
    pairs[Relation.ALSO_VISIT] = [(a, b) for a, b in pairs[Relation.ALSO_VISIT] if shared[a] and shared[b]]
    for relation, field in (Relation.BELONG_TO, "category"), (Relation.LOCATE_AT, "zone"):
        tails = graph.arrays.places[field][visited].tolist()
        pairs[relation] = [(place, tail) for place, tail in zip(visited, tails, strict=True) if tail != NONE]
    found = [
        (node(ENDS[relation][0], head), relation, node(ENDS[relation][1], tail))
        for relation in Relation
        for head, tail in pairs[relation]
    ]
    return np.array(found, np.int64).reshape(-1, 3)


def contexts(graph: Graph, nodes: NDArray[np.int64], neighbours: int) -> NDArray[np.int64]:
    """Return each node and its strongest one-hop neighbours, padded with NONE: (nodes, 1 + neighbours)."""
    found = np.full((len(nodes), 1 + neighbours), NONE)
    found[:, 0] = nodes
    kinds, rows = kinds_and_rows(nodes)
    for i in np.flatnonzero(kinds == Entity.USER):
        visited = graph.window(rows[i])["place"][: -4 * neighbours : -1]
        latest = list(dict.fromkeys(visited[graph.arrays.places["shared"][visited]].tolist()))[:neighbours]
        found[i, 1 : 1 + len(latest)] = [node(Entity.PLACE, place) for place in latest]
    _fill_from_lists(graph.arrays, found)
    return found


@kernel
def _fill_from_lists(graph: Arrays, found: NDArray[np.int64]) -> None:
    for context in found:
        row, kind = divmod(context[0], _KINDS)
        if kind == Entity.PLACE:
            at = _put(context, 1, Entity.ZONE.value, graph.places[row]["zone"])
            at = _put(context, at, Entity.CATEGORY.value, graph.places[row]["category"])
            half = (len(context) - at) // 2
            at = _put_all(context, at, Entity.RPOI.value, schema.ranked(graph, schema.ALSO_VISIT_PEOPLE, row)[:half])
            if graph.places[row]["shared"]:
                _put_all(context, at, Entity.USER.value, schema.ranked(graph, schema.VISITED_BY, row))
        elif kind != Entity.USER:
            index = schema.IN_ZONE if kind == Entity.ZONE else schema.IN_CATEGORY
            index = schema.REACHED_FROM if kind == Entity.RPOI else index
            _put_all(context, 1, Entity.PLACE.value, schema.ranked(graph, index, row))


@kernel
def _put_all(context: NDArray[np.int64], at: int, kind: int, listed: NDArray[np.void]) -> int:
    for entry in listed[: len(context)]:
        at = _put(context, at, kind, entry["member"])
    return at


@kernel
def _put(context: NDArray[np.int64], at: int, kind: int, row: int) -> int:
    if row == NONE or at == len(context):
        return at
    context[at] = row * _KINDS + kind
    return at + 1
