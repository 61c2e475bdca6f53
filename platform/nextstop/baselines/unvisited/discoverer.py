"""A baseline for the `unvisited` protocol, around a model of who has been where."""

import itertools
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from nextstop.baselines.base import Baseline
from nextstop.baselines.next_place.learned import best_first
from nextstop.checkins.held_out import split_latest_places
from nextstop.checkins.records import Checkin
from nextstop.checkins.stream import Checkins
from nextstop.discovery.pairs import Factors, Pairs
from nextstop.graph.geometry import point

ScorePlaces = Callable[[int], NDArray[np.float32]]  # from a user's row to a score for each place
Fit = Callable[[Pairs], ScorePlaces]

VALIDATION_SHARE, MOST_VALIDATION_USERS = 0.2, 2000
CUTOFF = 10


class Numbered(NamedTuple):
    user_ids: pd.Index
    poi_ids: pd.Index
    pairs: Pairs

    @classmethod
    def of(cls, checkins: Checkins) -> Self:
        table = checkins.table.select(["user_id", "poi_id", "latitude", "longitude"]).to_pandas()
        (users, user_ids), (places, poi_ids) = table["user_id"].factorize(), table["poi_id"].factorize()
        visits = sparse.csr_array((np.ones(len(table), np.float32), (users, places)), (len(user_ids), len(poi_ids)))
        firsts = table.drop_duplicates("poi_id")
        points = np.reshape(list(map(point, firsts["latitude"], firsts["longitude"])), (-1, 3))
        return cls(user_ids, poi_ids, Pairs(visits, points))


class Discoverer(Baseline):
    """Trained once, so it cannot follow a stream. An unknown user gets the places with the most visitors."""

    uses_time = False
    choice = 0  # which of `fits` won

    @abstractmethod
    def fits(self) -> Sequence[Fit]:
        """Return the model under each of its settings. The best on each user's latest places is used."""

    def fit(self, checkins: Checkins) -> None:
        fits, numbered = self.fits(), Numbered.of(checkins)
        self.choice = _best(fits, checkins) if len(fits) > 1 else 0
        self._users = {user_id: row for row, user_id in enumerate(numbered.user_ids)}
        self._poi_ids, self._popular = numbered.poi_ids.tolist(), by_visitors(numbered.pairs)
        self._scores = fits[self.choice](numbered.pairs) if len(checkins) else self._popular

    def learn(self, checkin: Checkin) -> None:
        raise NotImplementedError(f"{type(self).__name__} learns only in `fit`")

    def rank(self, user_id: str, time_s: float) -> Iterable[str]:
        scores = self._scores(self._users[user_id]) if user_id in self._users else self._popular(0)
        return map(self._poi_ids.__getitem__, best_first(scores, len(scores)) if len(scores) else ())


class MostVisitors(Discoverer):
    """`popular`, by people: a place that one person checks in at daily is no likelier to be found by another."""

    is_random = False

    def fits(self) -> Sequence[Fit]:
        return [by_visitors]


def by_visitors(pairs: Pairs) -> ScorePlaces:
    visitors = pairs.visits.sign().sum(axis=0)
    return lambda user: visitors


def by_factors(factors: Factors) -> ScorePlaces:
    return lambda user: factors.places @ factors.users[user]


def _best(fits: Sequence[Fit], checkins: Checkins) -> int:
    """The one with the most held-out places among its first `CUTOFF`. Without real dates, no place is the latest."""
    kept, held = split_latest_places(checkins, VALIDATION_SHARE, shuffled=checkins.findings.stand_in_calendar)
    if not len(held):
        return 0
    user_ids, poi_ids, pairs = Numbered.of(kept)
    users, places = user_ids.get_indexer(held.table["user_id"]), poi_ids.get_indexer(held.table["poi_id"])
    wanted = pd.Series(places).groupby(users).agg(set)
    wanted = wanted.sample(min(len(wanted), MOST_VALIDATION_USERS), random_state=0)
    visited = np.split(pairs.visits.indices, pairs.visits.indptr[1:])

    def hits(scores: ScorePlaces) -> int:
        total = 0
        for user, places in wanted.items():
            ranking, own = best_first(scores(user), len(poi_ids)), set(visited[user].tolist())
            total += len(places.intersection(itertools.islice((row for row in ranking if row not in own), CUTOFF)))
        return total

    return int(np.argmax([hits(fit(pairs)) for fit in fits]))
