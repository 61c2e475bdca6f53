"""The metrics of a ranking of next places."""

from collections import Counter
from dataclasses import astuple, dataclass
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from nextstop.evaluation.intervals import Interval
from nextstop.policy import CategorySimilarity, ScoredRows

Scores = dict[str, float | None]  # one method's, by metric
Earned = dict[str, NDArray[np.float64]]  # by metric: what each check-in earned, or NaN where it does not apply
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
    methods: dict[str, Scores]
    difference: NotRequired[dict[str, Interval]]  # of an evaluation against another run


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

    def add(self, values: NDArray[np.float64]) -> None:
        """Those that are NaN do not count."""
        self.total += float(np.nansum(values))
        self.count += int(np.isfinite(values).sum())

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

    def add(self, rows: ScoredRows, method: int, was_candidate: NDArray[np.bool_] | None = None) -> Earned:
        """Take one method's lists, and return what each earned."""
        ranks, new_ranks = rows.ranks[:, method], rows.new_ranks[:, method]
        self._ranks.update(ranks.tolist())
        earned = rank_scores(ranks) | {name: np.full(len(ranks), np.nan) for name in (*_MEANS, "rec_cat")}
        earned["candidate_recall"][:] = np.nan if was_candidate is None else was_candidate
        earned["avg_dist_km"] = rows.km[:, method]
        is_first_visit, has_category = ~np.isnan(new_ranks), rows.categories[:, -1].astype(bool)
        earned["first_visit_acc@10"][is_first_visit] = ranks[is_first_visit] <= 10
        earned["new_only_acc@10"][is_first_visit] = new_ranks[is_first_visit] <= 10
        true, guessed = rows.categories[has_category, -1], rows.categories[has_category, method]
        self._categories.update(zip(true.tolist(), guessed.tolist(), strict=True))
        earned["rec_cat"][has_category] = true == guessed
        if self._similarity.word_vectors:
            earned["avg_sim"][has_category] = [*map(self._similarity.between, guessed, true)]
        for name, mean in self._means.items():
            mean.add(earned[name])
        return earned

    def metrics(self) -> Scores:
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
