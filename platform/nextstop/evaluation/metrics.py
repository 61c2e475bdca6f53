"""The metrics of a ranking of next places."""

from collections import Counter
from dataclasses import astuple, dataclass
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.records import Place, category_key
from nextstop.graph.places import km_between
from nextstop.policy import CategorySimilarity


class Metrics(TypedDict):
    """The content of `metrics.json`. A metric that does not apply is None."""

    queries: int
    methods: dict[str, dict[str, float | None]]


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
        self.candidate_recall, self._first_visits, self._new_only = Mean(), Mean(), Mean()
        self._likeness, self._km = Mean(), Mean()

    def add(self, recommended: list[Place], true: Place, new: list[Place] | None) -> None:
        """Score one ranking. `new` is what the method gives when asked for new places, if this is a first visit."""
        rank = next((i + 1 for i, place in enumerate(recommended) if place.poi_id == true.poi_id), float("inf"))
        self._ranks[rank] += 1
        if new is not None:
            self._first_visits.add(rank <= 10)
            self._new_only.add(any(place.poi_id == true.poi_id for place in new[:10]))
        if recommended:
            self._km.add(km_between(recommended[0], true))
        if true.category:
            guess = recommended[0].category if recommended else None
            self._categories[category_key(true.category), guess and category_key(guess)] += 1
            if self._similarity.word_vectors:
                self._likeness.add(self._similarity.between(guess, true.category))

    def metrics(self) -> dict[str, float | None]:
        ranks, counts = np.array(sorted(self._ranks.items())).T
        precision, recall = self._category_precision_and_recall()
        return {
            **{name: float(np.average(scores, weights=counts)) for name, scores in rank_scores(ranks).items()},
            "candidate_recall": self.candidate_recall.value,
            "first_visit_acc@10": self._first_visits.value,
            "new_only_acc@10": self._new_only.value,
            "prec_cat": precision,
            "rec_cat": recall,
            "avg_sim": self._likeness.value,
            "avg_dist_km": self._km.value,
        }

    def state(self) -> dict[str, Any]:
        means = {name: astuple(mean) for name, mean in vars(self).items() if isinstance(mean, Mean)}
        return {"ranks": [*self._ranks.items()], "categories": [*self._categories.items()], "means": means}

    def restore(self, state: dict[str, Any]) -> None:
        self._ranks = Counter(dict(state["ranks"]))
        self._categories = Counter({tuple(pair): count for pair, count in state["categories"]})
        vars(self).update({name: Mean(*values) for name, values in state["means"].items()})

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
