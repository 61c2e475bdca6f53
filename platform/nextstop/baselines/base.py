"""The interface of every baseline, and of your own model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from nextstop.checkins.records import Checkin
from nextstop.checkins.stream import Checkins

if TYPE_CHECKING:
    from nextstop.config import Config


class Baseline(ABC):
    """A protocol calls `fit` once, then for each later check-in `rank`, if that one is scored, and `learn`."""

    is_random = True  # whether the seed matters; if not, one run stands for all seeds
    uses_time = True  # whether `rank` reads `time_s`; if not, it is not scored again without it

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    @classmethod
    def from_config(cls, config: "Config") -> Self:
        """Return a new baseline, as a comparison does for each seed. Override it to read other settings."""
        return cls(seed=config.seed)

    def fit(self, checkins: Checkins) -> None:
        """Train on all that comes before the scored part. Any tuning must be done within these check-ins."""
        for checkin in checkins:
            self.learn(checkin)

    @abstractmethod
    def learn(self, checkin: Checkin) -> None:
        """Take the next check-in into the user's history, or into counts. Trained weights stay as they are."""

    def retrain(self) -> None:  # noqa: B027
        """Update trained weights from what `learn` was told. Called after each block, unless weights are frozen."""

    @abstractmethod
    def rank(self, user_id: str, time_s: float) -> Iterable[str]:
        """Return places, best first. They are read as far as needed, past repeats and others' private places."""

    def rank_near(self, user_id: str, time_s: float, near: tuple[float, float], near_km: float | None) -> Iterable[str]:
        """Rank with the user's position too. Under `position`, a baseline that does not define this is scored once."""
        return self.rank(user_id, time_s)
