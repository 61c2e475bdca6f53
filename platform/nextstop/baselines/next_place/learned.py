"""A baseline around a trained model."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from nextstop.baselines.base import Baseline
from nextstop.baselines.next_place.counting import Popular
from nextstop.baselines.next_place.model import NextPlaceModel
from nextstop.baselines.next_place.tuning_budget import Tuned, tune
from nextstop.baselines.next_place.visits import Visits
from nextstop.checkins.records import Checkin
from nextstop.checkins.stream import Checkins

HEAD = 64  # places sorted at once; the others only if the caller reads that far


class LearnedBaseline(Baseline):
    """Tunes in `fit`. Users whom the model cannot score get popular places, and places without weights come last."""

    uses_time = False

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        self.tuned: Tuned | None = None
        self._visits, self._popular = Visits(), Popular()
        self._trained_on = 0

    @abstractmethod
    def models(self) -> Iterable[NextPlaceModel]:
        """Return an untrained model for each of four settings. The first is used if there is no validation."""

    def fit(self, checkins: Checkins) -> None:
        self._visits, self._popular = Visits(), Popular()
        super().fit(checkins)
        self.tuned = tune(self.models(), checkins) if len(checkins) else None
        self._trained_on = len(checkins)

    def learn(self, checkin: Checkin) -> None:
        self._visits.add(checkin)
        self._popular.learn(checkin)

    def retrain(self) -> None:
        if self._trained_on < len(self._visits):
            self.tuned = self.tuned or Tuned(next(iter(self.models())), choice=0, epochs=0, mrr=0.0)
            self.tuned.model.update(self._visits, self._trained_on)
            self._trained_on = len(self._visits)

    def rank(self, user_id: str, time_s: float) -> Iterable[str]:
        user = self._visits.user_rows.get(user_id)
        if user is None or self.tuned is None or not self.tuned.model.can_score(user):
            return self._popular.rank(user_id, time_s)
        (scores,) = self.tuned.model.scores(self._visits, [user], [len(self._visits.histories[user])])
        return (self._visits.descriptions[place].poi_id for place in best_first(scores, self._visits.shape[1]))


def best_first(scores: NDArray[np.float32], places: int) -> Iterator[int]:
    """Return every row below `places`, once. Those beyond `scores` come last."""
    last = min(HEAD, len(scores))
    in_head = scores >= np.partition(scores, -last)[-last]
    for part in in_head, ~in_head:
        rows = np.flatnonzero(part)
        yield from rows[np.argsort(-scores[rows], kind="stable")].tolist()
    yield from range(len(scores), places)
