"""LightFM, from the `lightfm-next` package."""

from collections.abc import Iterable, Sequence

import lightfm
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nextstop.baselines.next_place.learned import LearnedBaseline
from nextstop.baselines.next_place.model import NextPlaceModel
from nextstop.baselines.next_place.visits import Visits
from nextstop.checkins.records import category_key

DIMENSIONS = 64
PASSES = 3  # in an epoch
REPLAYED = 8  # earlier check-ins for each new one, in an update
CATEGORY_WEIGHT = 0.25  # beside 1 for the place's own feature


class _Model(lightfm.LightFM):
    def _get_positives_lookup_matrix(self, interactions: sparse.coo_matrix) -> sparse.csr_matrix:
        # The library never draws a visited place as a negative, and so cannot order the places a user returns to.
        return sparse.csr_matrix(interactions.shape, dtype=np.float32)

    def grow(self, side: str, rows: int) -> None:
        """Extend the tables of the "user" or the "item" side with rows as the library starts them."""
        if (embeddings := getattr(self, f"{side}_embeddings")) is None:
            return
        vectors = (self.random_state.rand(rows - len(embeddings), self.no_components) - 0.5) / self.no_components
        zeros = np.zeros_like(vectors)
        additions = {"embeddings": vectors, "embedding_gradients": zeros + 1, "embedding_momentum": zeros}
        additions |= {"biases": zeros[:, 0], "bias_gradients": zeros[:, 0] + 1, "bias_momentum": zeros[:, 0]}
        for name, added in additions.items():
            setattr(self, f"{side}_{name}", np.concatenate([getattr(self, f"{side}_{name}"), added], dtype=np.float32))


class Hybrid(NextPlaceModel):
    """A place's vector is the sum of its own and its category's. Check-ins are drawn in proportion to their weight."""

    def __init__(self, seed: int, loss: str, half_life_checkins: float) -> None:
        self.random, self.half_life_checkins = np.random.default_rng(seed), half_life_checkins
        self.model = _Model(DIMENSIONS, loss=loss, max_sampled=30, random_state=int(self.random.integers(2**32)))
        self.columns: dict[int | str, int] = {}  # of the features: a place's row, or a category
        self.places, self.biases = np.zeros((0, DIMENSIONS), np.float32), np.zeros(0, np.float32)

    def epoch(self, visits: Visits) -> None:
        self._train(visits, self._draw(visits, PASSES * len(visits)))

    def update(self, visits: Visits, start: int) -> None:
        new = np.arange(start, len(visits)).repeat(PASSES)
        self._train(visits, np.concatenate([new, self._draw(visits, REPLAYED * (len(visits) - start))]))

    def can_score(self, user: int) -> bool:
        return user < len(self.model.user_embeddings)

    def scores(self, visits: Visits, users: Sequence[int], steps: Sequence[int]) -> NDArray[np.float32]:
        return self.model.user_embeddings[list(users)] @ self.places.T + self.biases

    def _draw(self, visits: Visits, count: int) -> NDArray[np.int64]:
        weights = visits.weights(self.half_life_checkins).astype(np.float64)
        return self.random.choice(len(visits), count, p=weights / weights.sum())

    def _train(self, visits: Visits, positions: NDArray[np.int64]) -> None:
        features = self._features(visits)
        self.model.grow("user", visits.shape[0])
        self.model.grow("item", features.shape[1])
        cells = np.array(visits.users)[positions], np.array(visits.places)[positions]
        interactions = sparse.coo_matrix((np.ones(len(positions), np.float32), cells), shape=visits.shape)
        self.model.fit_partial(interactions, item_features=features)
        self.biases, self.places = self.model.get_item_representations(features)

    def _features(self, visits: Visits) -> sparse.csr_matrix:
        """(places, features)"""
        cells = []
        for row, place in enumerate(visits.descriptions):
            cells.append((row, self.columns.setdefault(row, len(self.columns)), 1.0))
            if place.category:
                column = self.columns.setdefault(category_key(place.category), len(self.columns))
                cells.append((row, column, CATEGORY_WEIGHT))
        rows, columns, values = zip(*cells, strict=True)
        return sparse.csr_matrix((values, (rows, columns)), dtype=np.float32)


class LightFM(LearnedBaseline):
    """Kula's hybrid factorisation, with the category as metadata."""

    def models(self) -> Iterable[NextPlaceModel]:
        return (Hybrid(self.seed, loss, half_life) for loss in ("warp", "bpr") for half_life in (20, 100))
