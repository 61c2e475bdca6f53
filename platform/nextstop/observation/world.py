"""All that an observation is read from."""

from typing import NamedTuple

from nextstop.discovery.atlas import Atlas, unfitted
from nextstop.graph.graph import Graph
from nextstop.representation.vectors import Vectors


class World(NamedTuple):
    graph: Graph
    vectors: Vectors
    atlas: Atlas = unfitted()
