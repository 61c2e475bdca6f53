"""The metrics of a ranking of next places."""

from collections import Counter
from dataclasses import astuple, dataclass
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.records import Place, category_key
from nextstop.evaluation.intervals import Interval
from nextstop.graph.places import km_between
from nextstop.policy import CategorySimilarity

Row = dict[str, float]  # the true place's `rank`, and the other metrics that apply to a check-in
# The metrics that are a plain mean, each with its key in a checkpoint.
_MEANS = {
    "candidate_recall": "candidate_recall",
    "first_visit_acc@10": "_first_visits",
    "new_only_acc@10": "_new_only",
    "avg_sim": "_likeness",
    "avg_dist_km": "_km",
}


class Metrics(TypedDict):
    """The content of `metrics.json`. A metric that does not apply is None."""

    queries: int
    methods: dict[str, dict[str, float | None]]
    difference: NotRequired[dict[str, Interval]]  # of an evaluation against another run


def ranks_of(rankings: NDArray[np.integer], places: NDArray[np.integer]) -> NDArray[np.float64]:
    """Return where each true place is in its row of `rankings`, counting from 1, or infinity if it is not there."""
    is_true = rankings == places[:, None]
    return np.where(is_true.any(1), is_true.argmax(1) + 1, np.inf)


def rank_scores(ranks: NDArray[np.float64]) -> dict[str, NDArray]:
    """Return what each rank earns in the metrics that go by rank. Each metric is the mean of those.

    >>> {name: float(scores.mean()) for name, scores in rank_scores(np.array([1, 2, 8, np.inf])).items()}
    {'acc@1': 0.25, 'acc@5': 0.5, 'acc@10': 0.75, 'mrr@20': 0.40625}
    """
    return {f"acc@{k}": 1.0 * (ranks <= k) for k in (1, 5, 10)} | {"mrr@20": (ranks <= 20) / ranks}


@dataclass
class Mean:
    total: float = 0.0
    count: int = 0

    def add(self, value: float) -> None:
        self.total += value
        self.count += 1

    @property
    def value(self) -> float | None:
        return self.total / self.count if self.count else None


class Scoresheet:
    """One method's running totals."""

    def __init__(self, similarity: CategorySimilarity) -> None:
        self._similarity = similarity
        self._ranks: Counter[float] = Counter()
        self._categories: Counter[tuple[str, str | None]] = Counter()  # (true, recommended)
        self._means = {name: Mean() for name in _MEANS}

    def add(
        self, recommended: list[Place], true: Place, new: list[Place] | None, was_candidate: bool | None = None
    ) -> Row:
        """Score one ranking, and return what it earned.

        `new` is what the method gives when asked for new places, if this is a first visit.
        """
        rank = next((i + 1 for i, place in enumerate(recommended) if place.poi_id == true.poi_id), float("inf"))
        self._ranks[rank] += 1
        row: Row = {} if was_candidate is None else {"candidate_recall": was_candidate}
        if new is not None:
            row["first_visit_acc@10"] = rank <= 10
            row["new_only_acc@10"] = any(place.poi_id == true.poi_id for place in new[:10])
        if recommended:
            row["avg_dist_km"] = km_between(recommended[0], true)
        if true.category:
            guess = recommended[0].category if recommended else None
            self._categories[pair := (category_key(true.category), guess and category_key(guess))] += 1
            row["rec_cat"] = pair[0] == pair[1]
            if self._similarity.word_vectors:
                row["avg_sim"] = self._similarity.between(guess, true.category)
        for name in row.keys() & _MEANS:
            self._means[name].add(row[name])
        return row | {"rank": rank}

    def metrics(self) -> dict[str, float | None]:
        ranks, counts = np.array(sorted(self._ranks.items())).T
        precision, recall = self._category_precision_and_recall()
        return {
            **{name: float(np.average(scores, weights=counts)) for name, scores in rank_scores(ranks).items()},
            **{name: self._means[name].value for name in ("candidate_recall", "first_visit_acc@10", "new_only_acc@10")},
            "prec_cat": precision,
            "rec_cat": recall,
            **{name: self._means[name].value for name in ("avg_sim", "avg_dist_km")},
        }

    def state(self) -> dict[str, Any]:
        means = {_MEANS[name]: astuple(mean) for name, mean in self._means.items()}
        return {"ranks": [*self._ranks.items()], "categories": [*self._categories.items()], "means": means}

    def restore(self, state: dict[str, Any]) -> None:
        self._ranks = Counter(dict(state["ranks"]))
        self._categories = Counter({tuple(pair): count for pair, count in state["categories"]})
        self._means = {name: Mean(*state["means"][key]) for name, key in _MEANS.items()}

    def _category_precision_and_recall(self) -> tuple[float, float] | tuple[None, None]:
        """Of the top recommendation's category, each true category weighing as much as it occurs (DRPR eq. 10, 11)."""
        if not self._categories:
            return None, None
        occurring: Counter[str] = Counter()
        guessed: Counter[str | None] = Counter()
        for (true, guess), count in self._categories.items():
            occurring[true] += count
            guessed[guess] += count
        right = {category: self._categories[category, category] for category in occurring}
        precision = sum(occurring[category] * hits / guessed[category] for category, hits in right.items() if hits)
        return precision / occurring.total(), sum(right.values()) / occurring.total()
