"""Who has been where, without the order: what the models of discovery learn from, and what they give back."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


class Pairs(NamedTuple):
    visits: sparse.csr_array  # (users, places): how often
    points: NDArray[np.float64]  # (places, 3), as in `graph.geometry`


class Factors(NamedTuple):
    """The scores are `users @ places.T`."""

    users: NDArray[np.float32]  # (users, dimensions)
    places: NDArray[np.float32]  # (places, dimensions)
