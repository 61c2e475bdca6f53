import tracemalloc

import numpy as np
import pytest
import torch
from scipy import sparse

from nextstop.discovery.geo_alm.config import GeoALMConfig
from nextstop.discovery.geo_alm.game import fit_geo_alm
from nextstop.discovery.pairs import Pairs
from nextstop.graph.geometry import point

QUICK = GeoALMConfig(dimensions=8, epochs=3, steps=2)


def pairs_of(visits, longitude=0.0):
    """Places 110 m apart, going east along the equator."""
    points = [point(0.001, longitude + place / 1000) for place in range(np.shape(visits)[1])]
    return Pairs(sparse.csr_array(visits), np.reshape(points, (-1, 3)))


def two_crowds():
    """Even users go to even places and odd ones to odd. Returns the pairs, and where user and place are alike."""
    alike = np.add.outer(np.arange(60), np.arange(40)) % 2 == 0
    return pairs_of(alike * (np.random.default_rng(0).random(alike.shape) < 0.6)), alike


def share_alike(factors, pairs, alike):
    scores = np.where(pairs.visits.toarray(), -np.inf, factors.users @ factors.places.T)
    return alike[np.arange(len(scores)), scores.argmax(axis=1)].mean()


@pytest.mark.parametrize(
    "settings", [{}, {"adversary": False}, {"pool": 16}, {"follow": 0, "generator_learning_rate": 0.05}]
)
def test_a_users_best_unvisited_place_is_one_of_their_crowds(settings):
    pairs, alike = two_crowds()
    config = GeoALMConfig(dimensions=4, epochs=20, steps=2, l2=1, place_context=0.1, **settings)
    assert share_alike(fit_geo_alm(pairs, config, seed=0), pairs, alike) > 0.9


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_gpu_learns_the_same():
    pairs, alike = two_crowds()
    config = GeoALMConfig(dimensions=4, epochs=20, steps=2, l2=1, place_context=0.1, pool=16)
    assert share_alike(fit_geo_alm(pairs, config, seed=0, device="cuda"), pairs, alike) > 0.9


def test_the_seed_alone_decides_and_nothing_of_the_callers_changes():
    pairs, _ = two_crowds()
    visits, states = pairs.visits.copy(), (torch.get_rng_state(), np.random.get_state()[1].copy())
    first, other = fit_geo_alm(pairs, QUICK, seed=1), fit_geo_alm(pairs, QUICK, seed=2)
    with torch.inference_mode():
        again = fit_geo_alm(pairs, QUICK, seed=1)
    assert all(map(np.array_equal, first, again))
    assert not np.array_equal(first.places, other.places)
    assert all(map(np.array_equal, states, (torch.get_rng_state(), np.random.get_state()[1])))
    assert (visits != pairs.visits).nnz == 0


@pytest.mark.parametrize(
    "visits",
    [np.ones(shape) for shape in [(0, 0), (0, 2), (2, 0), (1, 1), (1, 2), (2, 1), (2, 2)]]
    + [np.zeros((2, 2)), np.eye(2), np.array([[3, 0, 1], [0, 0, 0]])],
)
def test_tiny_and_empty_inputs_give_finite_vectors_and_zeros_for_a_user_without_visits(visits):
    users, places = fit_geo_alm(pairs_of(visits), QUICK, seed=0)
    assert (users.shape, places.shape) == ((len(visits), 8), (visits.shape[1], 8))
    assert users.dtype == places.dtype == np.float32
    assert np.isfinite(places).all()
    assert np.isfinite(users).all()
    assert users.any(axis=1).tolist() == visits.any(axis=1).tolist()


def test_no_table_is_users_by_places():
    size, config = 8000, GeoALMConfig(dimensions=2, epochs=1, pool=64)
    pairs = pairs_of(sparse.eye_array(size))
    tracemalloc.start()
    with torch.profiler.profile(profile_memory=True) as profile:
        fit_geo_alm(pairs, config, seed=0)
    _, numpy_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert max(numpy_bytes, *(event.self_cpu_memory_usage for event in profile.events())) < size * size / 2
