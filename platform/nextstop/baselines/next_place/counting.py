"""Recommenders that only count."""

import bisect
import itertools
import sys
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable

from nextstop.baselines.base import Baseline
from nextstop.checkins.records import Checkin

WINDOW = 200


class Popular(Baseline):
    """The places with the most check-ins."""

    is_random = uses_time = False

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        self._places: list[str] = []
        self._negated_counts: list[int] = []  # ascending, for `bisect`
        self._index: dict[str, int] = {}

    def learn(self, checkin: Checkin) -> None:
        place = sys.intern(checkin.place.poi_id)
        at = self._index.setdefault(place, len(self._places))
        if at == len(self._places):
            self._places.append(place)
            self._negated_counts.append(0)
        first = bisect.bisect_left(self._negated_counts, self._negated_counts[at])
        self._places[at], self._places[first] = self._places[first], place
        self._index[self._places[at]], self._index[place] = at, first
        self._negated_counts[first] -= 1

    def rank(self, user_id: str, time_s: float) -> Iterable[str]:
        return self._places


class MostVisited(Popular):
    """Places by visits among the user's last 200 check-ins, the latest first among equals; then popular ones.

    That makes it a stronger baseline than counting the user's whole history.
    """

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        self._windows: defaultdict[str, deque[str]] = defaultdict(lambda: deque(maxlen=WINDOW))

    def learn(self, checkin: Checkin) -> None:
        super().learn(checkin)
        self._windows[checkin.user_id].append(sys.intern(checkin.place.poi_id))  # one string for all its visits

    def rank(self, user_id: str, time_s: float) -> Iterable[str]:
        return self._ranked(user_id, self._shares)

    def _ranked(self, user_id: str, scorer: Callable[[deque[str]], dict[str, float]]) -> Iterable[str]:
        scores = scorer(self._windows[user_id]) if user_id in self._windows else {}
        return itertools.chain(sorted(scores, key=scores.__getitem__, reverse=True), self._places)

    def _shares(self, window: deque[str]) -> dict[str, float]:
        return {place: visits / len(window) for place, visits in Counter(reversed(window)).items()}


class Markov(MostVisited):
    """Where the user went from their last place before, smoothed by where everyone did and by the user's visits."""

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        self._moves: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def learn(self, checkin: Checkin) -> None:
        if window := self._windows[checkin.user_id]:
            self._moves[window[-1]][sys.intern(checkin.place.poi_id)] += 1
        super().learn(checkin)

    def rank(self, user_id: str, time_s: float) -> Iterable[str]:
        return self._ranked(user_id, self._chances)

    def _chances(self, window: deque[str]) -> dict[str, float]:
        scores, last = self._shares(window), window[-1]
        total = self._moves[last].total()
        for place, moves in self._moves[last].items():
            scores[place] = scores.get(place, 0) + moves / total
        for start, end in itertools.pairwise(window):
            scores[end] += start == last
        return scores
