"""Each place's region, and the contexts of places and of regions."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial import KDTree
from torch import Tensor

from nextstop.graph.geometry import cell_centre, point

SURROUNDING = 8  # regions, as around a square


class Geography(NamedTuple):
    region_of: Tensor  # (places,)
    near_places: Tensor  # (places, neighbours)
    near_regions: Tensor  # (regions, SURROUNDING)


def geography_of(points: NDArray[np.float64], neighbours: int, region_km: float, device: str = "cpu") -> Geography:
    """Return the places' geography, in which the regions are the map cells that hold a place."""
    x, y, z = points.T.astype(np.float64)
    positions = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).T.tolist()
    cells = [cell_centre(latitude, longitude, region_km) for latitude, longitude in positions]
    centres, region_of = np.unique(cells, axis=0, return_inverse=True)
    tables = region_of, nearest(points, neighbours), nearest(np.array([point(*each) for each in centres]), SURROUNDING)
    return Geography._make(torch.as_tensor(table, device=device) for table in tables)


def nearest(points: NDArray[np.float64], count: int) -> NDArray[np.int64]:
    """Return the rows of each point's nearest others, (points, count); fewer if there are not so many."""
    count = min(count, len(points) - 1)
    _, found = KDTree(points).query(points, list(range(1, count + 2)))
    is_other = found != np.arange(len(points))[:, None]
    is_other[is_other.all(axis=1), -1] = False  # among many at one spot, a point may not find itself
    return found[is_other].reshape(len(points), count)
