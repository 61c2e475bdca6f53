"""The sample of places that stands for the catalogue in the generator's softmax."""

import numpy as np
from numpy.typing import NDArray


def inclusion_chances(visitors: NDArray[np.int64], size: int) -> NDArray[np.float64]:
    """Return each place's chance to be in a pool of `size`: in proportion to its visitors plus one, and at most 1.

    The softmax has most of its mass on popular places, which a uniform sample of a long tail would mostly miss.
    """
    if size >= len(visitors):
        return np.ones(len(visitors))
    descending = np.sort(visitors + 1.0)[::-1]
    scales = (size - np.arange(size)) / descending[::-1].cumsum()[::-1][:size]  # if the first 0, 1, ... are certain
    return np.minimum(1, (visitors + 1) * scales[np.argmax(scales * descending[:size] <= 1)])


def draw_pool(chances: NDArray[np.float64], random: np.random.Generator) -> NDArray[np.int64]:
    """Distinct places, each there with its own chance: systematic sampling, in a random order."""
    order = random.permutation(len(chances))
    return order[np.diff(np.floor(chances[order].cumsum() + random.random()), prepend=0) > 0]
