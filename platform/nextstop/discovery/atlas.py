"""All that discovery has learned. It is about places alone: a user is folded in from their own places when they ask."""

import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.graph.schema import NONE

WIDTHS_KM = (0.1, 0.3, 1.0, 3.0)  # of the neighbourhoods that popularity is shared within
LINK = np.dtype(
    [
        ("place", "i4"),
        ("pull", "f4"),  # the two below and nearness in one, to choose by
        ("moves", "f4"),  # the share of outings with the one place that take in the other
        ("visitors", "f4"),  # place → user → place
    ]
)


class Atlas(NamedTuple):
    """Rows are places. One that is newer than the fit has none, or zeros."""

    position: int  # how many check-ins it was fitted on, or 0
    related: NDArray[np.void]  # (places, related) LINK, padded with NONE
    density: NDArray[np.float32]  # (places, WIDTHS_KM): visitors of the places around
    factors: NDArray[np.float32]  # (places, dimensions), from Geo-ALM
    fold: NDArray[np.float32]  # (dimensions + 1, dimensions): from the mean of a user's places to the user's vector
    hidden: NDArray[np.float32]  # (signals + 1, units): the blend's first layer, and its bias
    output: NDArray[np.float32]  # (units + signals,)

    def copy(self) -> "Atlas":
        return copy.deepcopy(self)

    def forget(self, place: int) -> None:
        """Drop a place, whose row may go to another. Links to it go when the atlas is linked again."""
        self.related[place : place + 1] = NO_LINK
        self.density[place : place + 1] = self.factors[place : place + 1] = 0

    def state(self) -> dict[str, NDArray]:
        arrays = self._asdict() | {"position": np.array(self.position)}
        related = arrays.pop("related")
        return {name: value.copy() for name, value in (arrays | {key: related[key] for key in _FIELDS}).items()}

    @classmethod
    def restored(cls, state: dict[str, NDArray]) -> "Atlas":
        related = np.empty(state["place"].shape, LINK)
        for field in _FIELDS:
            related[field] = state[field]
        return cls(int(state["position"]), related, *(state[name].copy() for name in cls._fields[2:]))


_FIELDS = LINK.names or ()
NO_LINK = np.array((NONE, 0, 0, 0), LINK)


def unfitted() -> Atlas:
    nothing = np.empty((0, 0), np.float32)
    return Atlas(0, np.empty((0, 0), LINK), nothing, nothing, nothing, nothing, np.empty(0, np.float32))
