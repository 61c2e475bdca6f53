"""Fitting an atlas to the visits now in a graph."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nextstop.discovery.atlas import Atlas, unfitted
from nextstop.discovery.blend import fit_blend
from nextstop.discovery.config import DiscoveryConfig
from nextstop.discovery.geo_alm.config import GeoALMConfig
from nextstop.discovery.geo_alm.game import fit_geo_alm
from nextstop.discovery.links import linked
from nextstop.discovery.pairs import Pairs
from nextstop.discovery.signals import SIGNAL, profile_of, signals_of
from nextstop.discovery.visit_history import VisitHistory
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE

_HIDDEN_SHARE = 0.15
_POOL = 100  # places that the blend learns to rank, for one user
_MOST_USERS = 3000  # that it learns from


def fit_atlas(graph: Graph, config: DiscoveryConfig, geo_alm: GeoALMConfig, seed: int, device: str = "cpu") -> Atlas:
    """Hide some pairs, fit on the rest, and let the blend find the hidden ones. Then link the places by all pairs.

    Geo-ALM is by far the slowest part, so it is not fitted again with the hidden pairs.
    """
    random, whole = np.random.default_rng([seed, graph.position]), VisitHistory.of(graph)
    if not whole.visits.nnz:
        return unfitted()
    hidden = whole.public().visits.astype(bool)
    hidden.data = random.random(hidden.nnz) < _HIDDEN_SHARE
    hidden.eliminate_zeros()
    rest = whole.without(hidden)
    atlas = unfitted()._replace(position=graph.position)
    if config.epochs and rest.public().visits.nnz:
        geo_alm = geo_alm.model_copy(update=config.model_dump(include={"dimensions", "epochs"}))
        factors, fold = _factors(rest, geo_alm, seed, device)
        atlas = atlas._replace(factors=factors, fold=fold)
    users = random.permutation(np.flatnonzero(np.diff(hidden.indptr)))[:_MOST_USERS]
    atlas = linked(atlas, rest, config.related, only=np.unique(rest.visits[users].indices))
    layer, output = fit_blend(*_examples(atlas, rest, hidden, users), random)
    del rest
    return linked(atlas._replace(hidden=layer, output=output), whole, config.related)


def _factors(
    history: VisitHistory, config: GeoALMConfig, seed: int, device: str
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Places' vectors, less their mean, and the ridge regression that gives a user's vector from their places'."""
    records, shared = history.records, np.flatnonzero(history.records["shared"] & history.records["point"].any(axis=1))
    users, of_shared = fit_geo_alm(
        Pairs(history.public().capped()[:, shared], records["point"][shared]), config, seed, device
    )
    places = np.zeros((len(records), of_shared.shape[1]), np.float32)
    places[shared] = of_shared - np.average(of_shared, 0, records["visitors"][shared] + 0.1)
    weights = history.capped().log1p()
    totals = weights.sum(1)[:, None]
    means = np.hstack([weights @ places / np.maximum(totals, 0.1), np.ones_like(totals)])
    fold = np.linalg.solve(means.T @ (totals * means) + np.eye(means.shape[1]), means.T @ (totals * users))
    return np.ascontiguousarray(places, np.float32), np.ascontiguousarray(fold, np.float32)


def _examples(
    atlas: Atlas, history: VisitHistory, hidden: sparse.csr_array, users: NDArray[np.int64]
) -> tuple[NDArray[np.float32], NDArray[np.bool_], NDArray[np.bool_]]:
    """For each user whose pool holds a hidden place: the pool's signals, its mask, and which are the hidden ones."""
    visits, signals, pools, wanted = history.capped(), [], [], []
    for user in users:
        own = slice(*visits.indptr[user : user + 2])
        profile = profile_of(atlas, history.records, visits.indices[own].astype(np.int32), visits.data[own])
        new = profile.pool[~np.isin(profile.pool["place"], profile.places)]
        pool = np.full(_POOL, NONE, np.int32)
        pool[: len(new)] = new["place"][np.argsort(-new["pull"])[:_POOL]]
        if (found := np.isin(pool, hidden.indices[slice(*hidden.indptr[user : user + 2])])).any():
            signals.append(signals_of(atlas, history.records, profile, pool))
            pools.append(pool != NONE)
            wanted.append(found)
    values = np.array([*map(SIGNAL.values_of, signals)], np.float32).reshape(-1, _POOL, len(SIGNAL.names))
    return SIGNAL.take_logs(values), np.array(pools, bool), np.array(wanted, bool)
