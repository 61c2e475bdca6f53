"""The baselines of the `unvisited` protocol."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from nextstop import load_config, read_checkins
from nextstop.baselines.registry import DISCOVERERS, find_baseline
from nextstop.baselines.unvisited import rank_geofm
from nextstop.baselines.unvisited.discoverer import Discoverer, MostVisitors
from nextstop.baselines.unvisited.ease import fit_ease
from nextstop.discovery.pairs import Pairs
from nextstop.numerics.determinism import one_thread

CONFIG = load_config(settings={"geo_alm": {"dimensions": 4, "epochs": 12, "steps": 1, "learning_rate": 0.1}})


def checkins_of(pairs):
    rows = [(user, place, 1_700_000_000 + i, 40 + int(place) / 1000, -74) for i, (user, place) in enumerate(pairs)]
    return read_checkins(pd.DataFrame(rows, columns=["user_id", "poi_id", "timestamp", "lat", "lon"]))


@pytest.fixture(scope="module")
def density_map():
    """Even users go to 20 of the 30 even places, and odd users to odd ones."""
    random = np.random.default_rng(0)
    return checkins_of((str(user), str(2 * n + user % 2)) for user in range(100) for n in random.permutation(30)[:20])


def fitted(name, checkins, seed=0):
    baseline = find_baseline(name, DISCOVERERS).from_config(CONFIG.model_copy(update={"seed": seed}))
    with one_thread():
        baseline.fit(checkins)
    return baseline


@pytest.mark.parametrize("name", [name for name in DISCOVERERS if name not in ("popular", "nextstop")])
def test_it_finds_the_places_of_a_users_crowd_and_a_stranger_gets_popular_ones(name, density_map):
    baseline = fitted(name, density_map)
    for user in 0, 1:
        ranking = [int(place) for place in baseline.rank(str(user), 0)]
        assert sorted(ranking) == list(range(60))
        assert sum(place % 2 == user for place in ranking[:30]) >= 27
    assert list(baseline.rank("stranger", 0)) == list(fitted("popular", density_map).rank("0", 0))


@pytest.mark.parametrize("name", ["geo-alm", "rank-geofm", "irenmf", "pace", "geoie", "ease", "als", "popular"])
def test_the_seed_alone_decides_and_next_to_nothing_will_do(name, density_map):
    baselines = [fitted(name, density_map[:90], seed) for seed in (1, 1, 2)]
    first, again, other = (list(baseline.rank("0", 0)) for baseline in baselines)
    assert first == again
    assert first == other or baselines[0].is_random
    assert [len(list(fitted(name, density_map[:length]).rank("0", 0))) for length in (0, 1, 2)] == [0, 1, 2]


def test_popular_counts_people():
    baseline = MostVisitors()
    baseline.fit(checkins_of([("a", "1"), ("a", "1"), ("a", "1"), ("a", "2"), ("b", "2")]))
    assert list(baseline.rank("c", 0)) == ["2", "1"]


def test_settings_are_chosen_without_each_users_latest_places_and_the_winner_gets_them_all(density_map):
    sizes = []

    def ease(pairs):
        sizes.append(pairs.visits.nnz)
        return fit_ease(pairs, 10, repeats=False)

    class Tuned(Discoverer):
        def fits(self):
            return [lambda pairs: lambda user: np.zeros(60), ease]

    (baseline := Tuned()).fit(density_map)
    assert (baseline.choice, sizes) == (1, [1600, 2000])


def test_the_variants_are_one_model_with_parts_off():
    config = load_config(settings={"geo_alm.dimensions": 7, "geo_alm.place_context": 3})
    names = "bpr", "alm", "np-alm", "nr-alm", "geo-alm"
    variants = [find_baseline(name, DISCOVERERS).from_config(config).config for name in names]
    parts = [(each.adversary, each.place_context, each.regions) for each in variants]
    assert parts == [(False, 0, False), (True, 0, False), (True, 3, False), (True, 0, True), (True, 3, True)]
    assert {each.dimensions for each in variants} == {7}


@pytest.mark.parametrize("shape", [(4, 6), (6, 4)])
def test_ease_is_a_ridge_regression_of_each_place_on_the_others(shape):
    x = (np.random.default_rng(0).random(shape) < 0.5).astype(np.float32)
    scores = fit_ease(Pairs(sparse.csr_array(3 * x), np.zeros((shape[1], 3))), l2=2, repeats=False)
    for place in range(shape[1]):
        others = np.delete(x, place, axis=1)
        weights = np.linalg.solve(others.T @ others + 2 * np.eye(shape[1] - 1), others.T @ x[:, place])
        assert [scores(user)[place] for user in range(shape[0])] == pytest.approx(others @ weights, abs=1e-5)


def test_rank_geofm_weighs_neighbours_by_nearness_up_to_half_a_km():
    weights = rank_geofm.influence(np.array([[0, 0, 0], [0.1, 0, 0], [2, 0, 0], [9, 0, 0]]), neighbours=2)
    assert weights.toarray()[0] == pytest.approx([0, 0.8, 0.2, 0])


def test_a_step_of_rank_geofm_is_weighted_by_the_estimated_rank_and_stays_within_the_radius():
    users = np.array([[[1], [0.5]]], np.float32)
    places = np.array([[[0.2], [0]], [[0.4], [0.2]], [[-1], [0]], [[-1], [0]]], np.float32)
    visits = np.array([0, 1]), np.array([0]), np.ones(1, np.float32)
    tables = rank_geofm.Parameters(users, places, np.array([1, 0.3]), np.array([0, 1, 3 / 2, 11 / 6, 25 / 12]), *visits)
    rank_geofm.train(tables, np.array([0]), np.array([0]), np.array([3, 2, 1]), 0.5)  # the second draw is place 1
    chance = 1 / (1 + math.exp(-(0.5 + 0.3 - 0.2)))
    size = 0.5 * chance * (1 - chance) * 3 / 2
    assert users.ravel() == pytest.approx([1 - 0.2 * size, 0.3])
    assert places[:, 0, 0] == pytest.approx([0.2 + size, 0.4 - size, -1, -1])


def test_ease_on_too_many_users_and_places_keeps_the_most_visited_places(monkeypatch):
    x = (np.random.default_rng(0).random((40, 6)) < [0.1, 0.9, 0.7, 0.1, 0.8, 0.1]).astype(np.float32)
    of_three = fit_ease(Pairs(sparse.csr_array(x[:, [1, 2, 4]]), np.zeros((3, 3))), l2=2, repeats=False)(0)
    monkeypatch.setattr("nextstop.baselines.unvisited.ease.WIDEST", 3)
    scores = fit_ease(Pairs(sparse.csr_array(x), np.zeros((6, 3))), l2=2, repeats=False)(0)
    assert scores == pytest.approx([0, of_three[0], of_three[1], 0, of_three[2], 0], abs=1e-5)
