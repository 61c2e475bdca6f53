"""The figures of a split, kept for each user so that its intervals can resample users."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

from nextstop.evaluation import rank_scores
from nextstop.evaluation.intervals import Interval, differences
from nextstop.feedback import GivenList, Outcome
from nextstop_serve.state.splits import CHALLENGER, CONTROL, Split, Totals

ACCURACY = "acc@1", "acc@10", "mrr@20"
_OUTCOMES = {"taps": Outcome.TAPPED, "visits": Outcome.VISITED, "dismissals": Outcome.DISMISSED}
_FIGURES = "scored", *ACCURACY, "lists", *_OUTCOMES
# Each mean is one figure over another.
MEANS = {name: (name, "scored") for name in ACCURACY} | {f"{name}_per_list": (name, "lists") for name in _OUTCOMES}
_RATIOS = np.array([[_FIGURES.index(name) for name in pair] for pair in MEANS.values()])


class Results(TypedDict):
    """Without a split, there are no arms. A difference is the challenger's mean less the control's."""

    started_at: str | None
    arms: list[dict[str, Any]]
    difference: dict[str, Interval]  # each on its own users
    paired_difference: dict[str, Interval]  # both on all users' check-ins, which shows a smaller gap sooner


NO_RESULTS: Results = {"started_at": None, "arms": [], "difference": {}, "paired_difference": {}}


class Experiment:
    """Both runs predict every user's check-ins. A user's lists come from their own arm alone."""

    def __init__(self, split: Split, totals: Totals) -> None:
        self.split, self._totals = split, dict[str, NDArray[np.float64]]()  # by user: (arms, figures)
        self.add(totals)

    def of_ranks(self, arm: int, user_ids: Sequence[str], ranks: NDArray[np.float64]) -> Totals:
        """Return what an arm's ranks of some users' true places would add."""
        totals = defaultdict[tuple[str, int, str], float](float)
        scores = rank_scores(ranks) | {"scored": np.ones(len(ranks))}
        for name in "scored", *ACCURACY:
            for user_id, value in zip(user_ids, scores[name].tolist(), strict=True):
                totals[user_id, arm, name] += value
        return totals

    def of_lists(self, changes: Iterable[tuple[GivenList, GivenList]]) -> Totals:
        """Return what further feedback would add, from each list as it was and as it is."""
        totals = Counter[tuple[str, int, str]]()
        for old, new in changes:
            if new.given_s >= self.split.started_s:
                user = new.user_id, self.split.arm_of(new.user_id)
                totals[*user, "lists"] += not old.has_feedback
                for name, outcome in _OUTCOMES.items():
                    totals[*user, name] += new.number_of(outcome) - old.number_of(outcome)
        return +totals

    def add(self, totals: Totals) -> None:
        for (user_id, arm, figure), total in totals.items():
            if user_id not in self._totals:
                self._totals[user_id] = np.zeros((2, len(_FIGURES)))
            self._totals[user_id][arm, _FIGURES.index(figure)] += total

    def erase(self, user_ids: Iterable[str]) -> None:
        for user_id in user_ids:
            self._totals.pop(user_id, None)

    def results(self) -> Results:
        """It may run in another thread."""
        split, users = self.split, sorted(self._totals.copy().items())
        totals = np.array([each for _, each in users]).reshape(-1, 2, len(_FIGURES))
        is_own = np.array([split.arm_of(user_id) for user_id, _ in users])[:, None] == np.array([CONTROL, CHALLENGER])
        own = totals * is_own[..., None]

        def gaps(names: Sequence[str], sides: NDArray) -> dict[str, Interval]:
            ratios = sides[..., _RATIOS[: len(names)]]
            return differences(names, ratios[:, CHALLENGER], ratios[:, CONTROL])

        arms = ("control", split.control, 1 - split.share), ("challenger", split.challenger, split.share)
        return {
            "started_at": datetime.fromtimestamp(split.started_s, UTC).isoformat(timespec="seconds"),
            "arms": [
                {"arm": name, "run": run, "share": round(share, 9), **_figures(own[:, number])}
                for number, (name, run, share) in enumerate(arms)
            ],
            "difference": gaps(list(MEANS), own),
            "paired_difference": gaps(ACCURACY, totals),
        }


def _figures(by_user: NDArray) -> dict[str, float | None]:
    totals = dict(zip(_FIGURES, by_user.sum(0).tolist(), strict=True))
    counts = {name: round(total) for name, total in totals.items() if name not in ACCURACY}
    means = {name: totals[part] / totals[whole] if totals[whole] else None for name, (part, whole) in MEANS.items()}
    return {"users": int(by_user.any(1).sum()), **counts, **means}
