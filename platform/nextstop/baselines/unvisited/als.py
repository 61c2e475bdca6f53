"""Weighted matrix factorisation by alternating least squares, from the `implicit` package."""

import functools
from collections.abc import Sequence

from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

from nextstop.baselines.unvisited.discoverer import Discoverer, Fit, ScorePlaces, by_factors
from nextstop.discovery.pairs import Factors, Pairs

DIMENSIONS = 64


def fit_als(pairs: Pairs, seed: int, confidence: float, l2: float) -> ScorePlaces:
    """A visited place weighs `1 + confidence · ln(1 + visits)`, and an unvisited one 1."""
    weights = sparse.csr_matrix(pairs.visits.sign() + confidence * pairs.visits.log1p())
    weights.indices, weights.indptr = sparse.safely_cast_index_arrays(weights)  # the library takes 32 bits only
    with threadpool_limits(1):
        model = AlternatingLeastSquares(DIMENSIONS, l2, num_threads=1, random_state=seed)
        model.fit(weights, show_progress=False)
    return by_factors(Factors(model.user_factors, model.item_factors))


class ALS(Discoverer):
    """Hu, Koren and Volinsky's model of implicit feedback."""

    def fits(self) -> Sequence[Fit]:
        settings = ((confidence, (1 + confidence) * ratio) for confidence in (10, 3, 30) for ratio in (7, 5))
        return [functools.partial(fit_als, seed=self.seed, confidence=each, l2=l2) for each, l2 in settings]
