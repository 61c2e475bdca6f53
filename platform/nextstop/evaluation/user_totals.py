"""A method's figures for each user, to compare it with another on the same check-ins."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nextstop.evaluation.intervals import Interval, differences
from nextstop.evaluation.metrics import Earned, rank_scores

_NAMES = (
    *rank_scores(np.empty(0)),
    *("candidate_recall", "first_visit_acc@10", "new_only_acc@10", "rec_cat", "avg_sim", "avg_dist_km"),
)


class UserTotals:
    def __init__(self) -> None:
        self._totals = defaultdict[str, NDArray](lambda: np.zeros((len(_NAMES), 2)))

    def add(self, user_ids: Sequence[str], earned: Earned) -> None:
        values = np.column_stack([earned[name] for name in _NAMES])
        for user_id, row in zip(user_ids, np.stack([np.nan_to_num(values), np.isfinite(values)], -1), strict=True):
            self._totals[user_id] += row

    @property
    def user_ids(self) -> list[str]:
        return sorted(self._totals)

    def of(self, user_ids: Sequence[str]) -> NDArray:
        """Return (users, metrics, 2), with acc@1 first: a sum, and its number of values."""
        return np.array([self._totals[each] for each in user_ids]).reshape(-1, len(_NAMES), 2)

    def less(self, other: "UserTotals") -> dict[str, Interval]:
        """Return the difference in each metric that is a mean over check-ins, and that both have."""
        user_ids = sorted({*self.user_ids, *other.user_ids})
        gaps = differences(_NAMES, self.of(user_ids), other.of(user_ids))
        return {name: gap for name, gap in gaps.items() if gap["mean"] is not None}
