"""Recommenders that only count. They learn from every check-in, and are not limited to a window."""

import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Protocol

from nextstop.checkins.records import Checkin


class Baseline(Protocol):
    def learn(self, checkin: Checkin) -> None: ...

    def rank(self, user_id: str, time_s: float) -> Iterable[str]:
        """Places, best first. The protocol reads as far as it needs, past repeats and other people's private places."""
        ...


class Popular:
    """The places with the most check-ins."""

    def __init__(self) -> None:
        self._places: list[str] = []
        self._negated_counts: list[int] = []  # ascending, for `bisect`
        self._index: dict[str, int] = {}

    def learn(self, checkin: Checkin) -> None:
        place = checkin.place.poi_id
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
    """The user's own places by number of visits, the latest first among equals; then popular ones."""

    def __init__(self) -> None:
        super().__init__()
        self._visits: defaultdict[str, dict[str, int]] = defaultdict(dict)  # in order of the latest visit

    def learn(self, checkin: Checkin) -> None:
        super().learn(checkin)
        visits, place = self._visits[checkin.user_id], checkin.place.poi_id
        visits[place] = visits.pop(place, 0) + 1

    def rank(self, user_id: str, time_s: float) -> Iterable[str]:
        scores = self._scores(user_id)
        return itertools.chain(sorted(scores, key=scores.__getitem__, reverse=True), self._places)

    def _scores(self, user_id: str) -> dict[str, float]:
        return dict(reversed(self._visits[user_id].items()))


class Markov(MostVisited):
    """Where the user went from their last place before, smoothed by where everyone did and by the user's visits."""

    def __init__(self) -> None:
        super().__init__()
        self._own_moves: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._all_moves: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def learn(self, checkin: Checkin) -> None:
        if last := next(reversed(self._visits[checkin.user_id]), None):
            self._own_moves[checkin.user_id, last][checkin.place.poi_id] += 1
            self._all_moves[last][checkin.place.poi_id] += 1
        super().learn(checkin)

    def _scores(self, user_id: str) -> dict[str, float]:
        visits = super()._scores(user_id)
        if not visits:
            return {}
        last, total = next(iter(visits)), sum(visits.values())
        scores = {place: count / total for place, count in visits.items()}
        moves, total = self._all_moves[last], self._all_moves[last].total()
        for place, count in moves.items():
            scores[place] = scores.get(place, 0) + count / total
        for place, count in self._own_moves.get((user_id, last), Counter()).items():
            scores[place] += count
        return scores


BASELINES: dict[str, type[Baseline]] = {"popular": Popular, "most-visited": MostVisited, "markov": Markov}
