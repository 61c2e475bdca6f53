"""The formula that a team would try first, once it knows where the user is."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from nextstop.baselines.base import Baseline
from nextstop.checkins.records import Checkin
from nextstop.graph import geometry, places
from nextstop.graph.id_index import IdIndex, with_row

_USUAL_KM = 0.3  # if it is not told how exact the position is
_LISTED = 200


class Nearest(Baseline):
    """Places by `log(own visits + 0.002 · people) - d² / 2 near_km²`."""

    is_random = uses_time = False

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        self._places, self._visits = IdIndex(), defaultdict[str, Counter[int]](Counter)
        self._points, self._people = np.zeros((0, 3)), np.zeros(0)

    def learn(self, checkin: Checkin) -> None:
        row, visits = self._places.add(checkin.place.poi_id), self._visits[checkin.user_id]
        self._points, self._people = with_row(self._points, row), with_row(self._people, row)
        self._points[row] = geometry.point(*places.position(checkin.place))
        self._people[row] += row not in visits
        visits[row] += 1

    def rank(self, user_id: str, time_s: float) -> Iterable[str]:
        return self._best(self._log_weights(user_id))

    def rank_near(self, user_id: str, time_s: float, near: tuple[float, float], near_km: float | None) -> Iterable[str]:
        weights = self._log_weights(user_id)
        squared_km = 2 * (geometry.EARTH_RADIUS_KM**2 - self._points[: len(weights)] @ geometry.point(*near))
        return self._best(weights - squared_km / (2 * (near_km or _USUAL_KM) ** 2))

    def _log_weights(self, user_id: str) -> np.ndarray:
        weights, visits = 0.002 * self._people[: len(self._places)], self._visits.get(user_id, Counter())
        weights[list(visits)] += list(visits.values())
        return np.log(weights)

    def _best(self, scores: np.ndarray) -> list[str]:
        rows = np.argpartition(-scores, _LISTED)[:_LISTED] if len(scores) > _LISTED else np.arange(len(scores))
        return [str(self._places.ids[row]) for row in rows[np.argsort(-scores[rows], kind="stable")].tolist()]
