"""The graph as plain arrays and text, to store or to send."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.records import Place
from nextstop.graph import adjacency, places, schema, windows
from nextstop.graph.config import GraphConfig
from nextstop.graph.graph import Graph
from nextstop.graph.id_index import IdIndex


class GraphSnapshot(NamedTuple):
    arrays: dict[str, NDArray[Any]]  # one for each field of each kind of record, so that fields can come and go
    text: dict[str, Any]  # fit for JSON


def take(graph: Graph) -> GraphSnapshot:
    lengths = windows.lengths_of(graph.arrays.windows)
    records = {
        "places": graph.arrays.places[: len(graph.places.ids)],
        "categories": graph.arrays.categories[: len(graph.categories.ids)],
        "clock": graph.arrays.clock,
        "visits": windows.joined(graph.arrays.windows),
    }
    arrays = {
        f"{name}.{field}": array[field].copy() for name, array in records.items() for field in _fields(array.dtype)
    }
    arrays |= {f"lists.{name}": array for name, array in adjacency.listed(graph.arrays.adjacency)._asdict().items()}
    arrays["windows.length"] = lengths[lengths > 0]
    text = {
        "position": graph.position,
        "users": list(graph.users.ids),
        "categories": list(graph.categories.ids),
        "zones": list(graph.zones.ids),
        "place_fields": Place._fields,
        "places": [graph.descriptions.get(place) for place in range(len(graph.places.ids))],
    }
    return GraphSnapshot(arrays, text)


def restore(snapshot: GraphSnapshot, config: GraphConfig, privacy: PrivacyConfig) -> Graph:
    arrays, text = snapshot

    def records(name: str, dtype: np.dtype[np.void]) -> NDArray[np.void]:
        array = np.zeros(len(arrays[f"{name}.{_fields(dtype)[0]}"]), dtype)
        for field in _fields(dtype):
            array[field] = arrays[f"{name}.{field}"]
        return array

    graph = Graph(config, privacy)
    graph.arrays.position[0] = text["position"]
    graph.users, graph.categories, graph.zones = (IdIndex(text[name]) for name in ("users", "categories", "zones"))
    graph.descriptions = {
        place: Place(**dict(zip(text["place_fields"], values, strict=True)))
        for place, values in enumerate(text["places"])
        if values
    }
    graph.places = IdIndex(values and values[0] for values in text["places"])
    graph.blanks = np.zeros(len(graph.places.ids), np.uint8)
    graph.blanks[list(graph.descriptions)] = list(map(places.blanks, graph.descriptions.values()))
    lengths = np.zeros(len(graph.users.ids), np.int64)
    lengths[sorted(graph.users.rows.values())] = arrays["windows.length"]
    graph.arrays = graph.arrays._replace(
        places=records("places", schema.PLACE),
        categories=records("categories", schema.CATEGORY),
        clock=records("clock", schema.CLOCK),
        windows=windows.build(lengths, records("visits", windows.VISIT)),
        adjacency=adjacency.build(adjacency.Lists._make(arrays[f"lists.{name}"] for name in adjacency.Lists._fields)),
    )
    return graph


def _fields(dtype: np.dtype[np.void]) -> tuple[str, ...]:
    return dtype.names or ()
