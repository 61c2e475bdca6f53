"""Where people check in, coarsely enough to be passed on."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from nextstop.graph import schema
from nextstop.graph.geometry import cell_centre
from nextstop.graph.graph import Graph
from nextstop.graph.places import position

MIN_PEOPLE = 5  # a cell with fewer could point at somebody
_CELLS_ACROSS = 150  # cells double in width until the map needs no more than this


class DensityMap(NamedTuple):
    cell_km: float
    cells: pd.DataFrame  # the latitude and longitude of each centre, and its people


def density_map(graph: Graph) -> DensityMap:
    """Return the map cells in whose public places at least `MIN_PEOPLE` people have a visit in their window."""
    edges = schema.edges(graph.arrays, schema.VISITED_BY)
    visits = pd.DataFrame({"place": edges.owners, "user": edges.members})
    public = np.flatnonzero(graph.arrays.places["indexed_as"])
    cell_km = 1.0
    if len(public):
        low, high = np.quantile(graph.arrays.places["point"][public], [0.01, 0.99], axis=0)
        while np.linalg.norm(high - low) > cell_km * _CELLS_ACROSS:
            cell_km *= 2
    centres = [cell_centre(*position(graph.descriptions[place]), cell_km) for place in public.tolist()]
    visits = visits.join(pd.DataFrame(centres, public, ["latitude", "longitude"]), on="place", how="inner")
    people = visits.groupby(["latitude", "longitude"])["user"].nunique().rename("people")
    return DensityMap(cell_km, people[people >= MIN_PEOPLE].reset_index())
