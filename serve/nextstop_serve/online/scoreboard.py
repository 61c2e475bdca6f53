"""How the served weights do on the latest live check-ins, beside counting."""

import numpy as np
from numpy.typing import NDArray

from nextstop.evaluation import rank_scores
from nextstop_serve.online.messages import NOTHING_SCORED, Accuracy, LiveScores, Stretch

OVER = 50_000  # the latest scored check-ins
_STRETCHES, _SHORTEST = 40, 100  # of the curve: at most that many, of at least that many check-ins


class Scoreboard:
    def __init__(self) -> None:
        self._ranks, self._scored = np.empty((0, 2)), 0  # of the served weights, and of counting

    def add(self, ranks: NDArray[np.float64]) -> None:
        """Take the true places' ranks, (check-ins, 2)."""
        self._ranks, self._scored = np.concatenate([self._ranks, ranks])[-OVER:], self._scored + len(ranks)

    def scores(self) -> LiveScores:
        if not len(self._ranks):
            return NOTHING_SCORED
        curve, scored = list[Stretch](), self._scored - len(self._ranks)
        for ranks in np.array_split(self._ranks, np.clip(len(self._ranks) // _SHORTEST, 1, _STRETCHES)):
            served, most_visited = np.mean(ranks == 1, axis=0).tolist()
            curve.append({"scored": (scored := scored + len(ranks)), "served": served, "most_visited": most_visited})
        served, most_visited = map(_accuracy, self._ranks.T)
        return {"live_accuracy": served, "most_visited_accuracy": most_visited, "accuracy_curve": curve}


def _accuracy(ranks: NDArray[np.float64]) -> Accuracy:
    means = {name: float(scores.mean()) for name, scores in rank_scores(ranks).items()}
    return {"scored": len(ranks), "acc@1": means["acc@1"], "acc@10": means["acc@10"], "mrr@20": means["mrr@20"]}
