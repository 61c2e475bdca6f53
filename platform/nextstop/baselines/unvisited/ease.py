"""EASE: each place's visits, regressed on those of all other places."""

import functools
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse

from nextstop.baselines.unvisited.discoverer import Discoverer, Fit, ScorePlaces
from nextstop.discovery.pairs import Pairs

PLACES_AT_ONCE = 1024
WIDEST = 20_000  # of the dense matrix, which then takes 1.6 GB


def fit_ease(pairs: Pairs, l2: float, repeats: bool) -> ScorePlaces:
    """Fit `X (I - P / diag P)` with `P = (XᵀX + l2 I)⁻¹`. The inverted matrix has the smaller side of `X`."""
    x = pairs.visits.log1p() / np.float32(np.log(2)) if repeats else pairs.visits.sign()
    if min(x.shape) <= WIDEST:
        return _regressed(x, l2)
    kept = np.argsort(-pairs.visits.sign().sum(axis=0), kind="stable")[:WIDEST]
    of_kept = _regressed(x[:, kept], l2)
    return lambda user: np.bincount(kept, of_kept(user), x.shape[1]).astype(np.float32)


def _regressed(x: sparse.csr_array, l2: float) -> ScorePlaces:
    users, places = x.shape
    if places <= users:
        inverse = _inverse(x.T @ x, l2)
        diagonal = inverse.diagonal().copy()
        return lambda user: (x[[user]].toarray() - x[[user]] @ inverse / diagonal)[0]

    # With `K = (XXᵀ + l2 I)⁻¹`, Woodbury's identity gives `XP = KX` and `P = (I - XᵀKX) / l2`.
    inverse, columns = _inverse(x @ x.T, l2), x.T.tocsr()
    parts = (columns[start : start + PLACES_AT_ONCE] for start in range(0, places, PLACES_AT_ONCE))
    diagonal = (1 - np.concatenate([part.multiply(part @ inverse).sum(axis=1) for part in parts])) / l2
    return lambda user: x[[user]].toarray()[0] - columns @ inverse[user] / diagonal


def _inverse(gram: sparse.sparray, l2: float) -> NDArray[np.float32]:
    dense = torch.from_numpy(gram.toarray())
    dense.diagonal().add_(l2)
    return torch.cholesky_inverse(torch.linalg.cholesky(dense)).T.numpy()  # symmetric; this way its rows are contiguous


class EASE(Discoverer):
    """Steck's closed form."""

    is_random = False

    def fits(self) -> Sequence[Fit]:
        settings = ((l2, repeats) for repeats in (True, False) for l2 in (300, 100, 1000))
        return [functools.partial(fit_ease, l2=l2, repeats=repeats) for l2, repeats in settings]
