"""Where the user usually is at this hour: the simplest rival that is told the time of the query."""

from collections import defaultdict, deque
from collections.abc import Iterator

import numpy as np

from nextstop.baselines.next_place.counting import Popular
from nextstop.checkins.records import Checkin
from nextstop.graph.schema import DAY_S, HOUR_S

WINDOW = 200  # check-ins of a user, as in the graph
HALF_LIFE = 60  # in the user's own check-ins
WIDTH_H = 1.0
AT_ANY_HOUR = 0.05  # the weight of a visit at quite another time of day


class UsualAtThisHour(Popular):
    """The user's places by their visits, each weighted by recency and by nearness to the hour; then popular ones."""

    uses_time = True

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        self._visits = defaultdict[str, deque[tuple[float, int, int]]](lambda: deque(maxlen=WINDOW))

    def learn(self, checkin: Checkin) -> None:
        super().learn(checkin)
        visit = checkin.time_s, checkin.utc_offset_s, self._places.find(checkin.place.poi_id)
        self._visits[checkin.user_id].appendleft(visit)

    def rank(self, user_id: str, time_s: float) -> Iterator[str]:
        if user_id in self._visits:
            times_s, offsets_s, visited = np.array(self._visits[user_id]).T
            apart_s = (times_s + offsets_s - time_s - offsets_s[0] + DAY_S / 2) % DAY_S - DAY_S / 2
            nearness = AT_ANY_HOUR + np.exp(-0.5 * (apart_s / (WIDTH_H * HOUR_S)) ** 2)
            places, of_visit = np.unique(visited.astype(int), return_inverse=True)
            weights = np.bincount(of_visit, nearness * 0.5 ** (np.arange(len(visited)) / HALF_LIFE))
            yield from (str(self._places.ids[place]) for place in places[np.argsort(-weights, kind="stable")].tolist())
        yield from super().rank(user_id, time_s)
