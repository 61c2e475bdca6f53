"""How the served weights do on the latest live check-ins, beside counting."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nextstop.baselines.next_place.counting import WINDOW
from nextstop.checkins.records import Checkin
from nextstop.evaluation import rank_scores
from nextstop.graph import schema
from nextstop.graph.graph import Graph
from nextstop.policy import RANKED
from nextstop_serve.online.messages import NOTHING_SCORED, Accuracy, Scores, Stretch

OVER = 50_000  # the latest scored check-ins
_STRETCHES, _SHORTEST = 40, 100  # of the curve: at most that many, of at least that many check-ins


def by_most_visited(graph: Graph, checkin: Checkin) -> float:
    """Return the rank that `most-visited` gives a check-in that is about to be applied, or infinity.

    It is read from the graph, so it forgets whom the graph forgets. Popular places fill the list, by their visitors.
    """
    user = graph.users.find(checkin.user_id)
    own = Counter(graph.window(user)["place"][: -WINDOW - 1 : -1].tolist())
    popular = schema.ranked(graph.arrays, schema.ANYWHERE, 0)["member"][:RANKED].tolist()
    places = np.array([place for place, _ in own.most_common()] + [p for p in popular if p not in own], np.int32)
    ranking = places[: schema.keep_offerable(graph.arrays, user, places, False)][:RANKED].tolist()
    return ranking.index(place) + 1 if (place := graph.places.find(checkin.place.poi_id)) in ranking else np.inf


class Scoreboard:
    def __init__(self) -> None:
        self._ranks, self._scored = np.empty((0, 2)), 0  # of the served weights, and of counting

    def add(self, served: NDArray[np.float64], most_visited: Sequence[float]) -> None:
        self._ranks = np.concatenate([self._ranks, np.column_stack([served, most_visited])])[-OVER:]
        self._scored += len(served)

    def scores(self) -> Scores:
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
