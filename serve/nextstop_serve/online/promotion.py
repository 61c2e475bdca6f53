"""Deciding whether new weights may be served."""

import time
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from nextstop.evaluation import rank_scores
from nextstop.feedback.local import ESTABLISHED_CHECKINS
from nextstop.feedback.loop import MIN_USERS
from nextstop.graph.graph import Graph
from nextstop.policy import Experience, Policy, ranks_of

ESTABLISHED_AFTER_S = 86_400


def reciprocal_ranks(rankings: NDArray[np.int32], experience: Experience) -> NDArray[np.float64]:
    """Return what each row of some rankings earns in mrr@20."""
    return rank_scores(ranks_of(rankings, experience.place))["mrr@20"]


class Seniority:
    """Who is established: a user with some check-ins, who was there at the start or has been for a day.

    The day is on this machine's clock, since a client can give its check-ins any past time.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._since_s = dict.fromkeys(graph.users.rows.values(), -float("inf"))

    def of(self, users: NDArray[np.int64]) -> NDArray[np.bool_]:
        now_s = time.time()
        is_old = [now_s - self._since_s.setdefault(user, now_s) >= ESTABLISHED_AFTER_S for user in users.tolist()]
        return np.array(is_old) & [len(self._graph.window(user)) > ESTABLISHED_CHECKINS for user in users.tolist()]

    def forget(self, user: int) -> None:
        self._since_s.pop(user, None)


class Challenge:
    """Compares frozen new weights with the served ones, on check-ins that neither has learned from.

    Each established user has one vote, their mean gain in reciprocal rank, so neither a bot with a million check-ins
    nor a million new accounts can carry it.
    """

    def __init__(self, challenger: Policy) -> None:
        self.challenger = challenger
        self._gains: defaultdict[int, list[float]] = defaultdict(lambda: [0.0, 0])  # by user: their sum and number

    def add(self, experience: Experience, counted: NDArray[np.bool_]) -> None:
        """Take the served weights' predictions, with these as their rival. Established users' rows are `counted`."""
        ours, served = (reciprocal_ranks(each, experience) for each in (experience.rival_ranking, experience.ranking))
        gains = (ours - served)[counted]
        for user, gain in zip(experience.user[counted].tolist(), gains.tolist(), strict=True):
            self._gains[user][0] += gain
            self._gains[user][1] += 1

    def forget(self, user: int) -> None:
        self._gains.pop(user, None)

    def verdict(self) -> bool | None:
        """Return whether the new weights do no worse, or None while too few users have had a say."""
        if len(self._gains) < MIN_USERS:
            return None
        return sum(total / count for total, count in self._gains.values()) >= 0
