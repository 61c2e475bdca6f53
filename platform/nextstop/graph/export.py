"""The graph for torch-geometric."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch_geometric.data import HeteroData

from nextstop.graph import schema
from nextstop.graph.entities import ENDS, Relation
from nextstop.graph.graph import Graph


def to_hetero_data(graph: Graph) -> HeteroData:
    """Five node types, each with the users' own `ids` (None for a free row), and four edge types with a `count`."""
    data = HeteroData()
    indexes = {"user": graph.users, "place": graph.places, "rpoi": graph.places}
    for kind, index in (indexes | {"category": graph.categories, "zone": graph.zones}).items():
        data[kind].num_nodes, data[kind].ids = len(index.ids), list(index.ids)

    def link(relation: Relation, heads: NDArray[np.integer], tails: NDArray[np.integer], counts: NDArray) -> None:
        head, tail = ENDS[relation]
        store = data[head.name.lower(), relation.name.lower(), tail.name.lower()]
        store.edge_index = torch.tensor(np.stack([heads, tails]), dtype=torch.long)
        store.count = torch.tensor(counts.copy(), dtype=torch.long)

    visits, moves = schema.edges(graph.arrays, schema.VISITED_BY), schema.edges(graph.arrays, schema.ALSO_VISIT)
    link(Relation.VISIT, visits.members, visits.owners, visits.counts)
    link(Relation.ALSO_VISIT, *moves)
    places = np.array(sorted(graph.descriptions), np.int64)
    for relation, field in (Relation.BELONG_TO, "category"), (Relation.LOCATE_AT, "zone"):
        tails = graph.arrays.places[field][places]
        linked = tails != schema.NONE
        link(relation, places[linked], tails[linked], np.ones(linked.sum()))
    return data
