"""What a trained model provides, so that all are tuned and run by the same code."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nextstop.baselines.next_place.visits import Visits


class NextPlaceModel(ABC):
    """The weights of one model under one setting. Its tables grow to the users and places that it is trained on."""

    @abstractmethod
    def epoch(self, visits: Visits) -> None:
        """Train on all the check-ins."""

    @abstractmethod
    def update(self, visits: Visits, start: int) -> None:
        """Go on training, cheaply, now that the check-ins from position `start` on have come."""

    @abstractmethod
    def can_score(self, user: int) -> bool:
        """Return whether the model has anything to go on for this user, who has a check-in."""

    @abstractmethod
    def scores(self, visits: Visits, users: Sequence[int], steps: Sequence[int]) -> NDArray[np.float32]:
        """Return (queries, places trained on). A query may read its user's first `step` places, at least one."""
