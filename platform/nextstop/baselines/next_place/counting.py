"""Recommenders that only count. Their kernels are those that training ranks with."""

from collections.abc import Iterator

import numpy as np

from nextstop.baselines.base import Baseline
from nextstop.checkins.records import Checkin
from nextstop.graph.id_index import NONE, IdIndex
from nextstop.learning import counting_baselines
from nextstop.learning.counting_baselines import BaselineCounter


class Popular(Baseline):
    """The places with the most check-ins."""

    is_random = uses_time = False
    _method = counting_baselines.POPULAR

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        self._users, self._places, self._counter = IdIndex(), IdIndex(), BaselineCounter(self._method + 1)

    def learn(self, checkin: Checkin) -> None:
        user, place = self._users.add(checkin.user_id), self._places.add(checkin.place.poi_id)
        counting_baselines.count(self._counter.with_room(user + 1, place + 1), user, place)

    def rank(self, user_id: str, time_s: float) -> Iterator[str]:
        user, done = self._users.find(user_id), 0
        while done < len(self._places):
            ranking = np.empty(8 * done + 40, np.int32)
            counting_baselines.write_ranking(self._counter.counts, None, self._method, user, False, ranking)
            yield from (str(self._places.ids[place]) for place in ranking[done:].tolist() if place != NONE)
            done = len(ranking)


class MostVisited(Popular):
    """Places by visits among the user's last 200 check-ins, the latest first among equals; then popular ones.

    That makes it a stronger baseline than counting the user's whole history.
    """

    _method = counting_baselines.MOST_VISITED


class Markov(Popular):
    """Where the user went from their last place before, smoothed by where everyone did and by the user's visits."""

    _method = counting_baselines.MARKOV
