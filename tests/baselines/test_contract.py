"""What every baseline must do."""

import copy
import itertools
import random

import numpy as np
import pytest
import torch

from builders import checkin
from nextstop.baselines.next_place.learned import LearnedBaseline
from nextstop.baselines.registry import BASELINES, find_baseline
from nextstop.numerics.determinism import one_thread

FITTED, SCORED = 1000, 300


@pytest.fixture(scope="module", autouse=True)
def on_one_thread():
    with one_thread():
        yield


@pytest.fixture(scope="module", params=BASELINES)
def kind(request):
    return find_baseline(request.param)


@pytest.fixture(scope="module")
def shared(kind, city):
    return fitted(kind, city[:FITTED])


@pytest.fixture
def baseline(shared):
    return copy.deepcopy(shared)


def fitted(kind, checkins, seed=0):
    baseline = kind(seed)
    baseline.fit(checkins)
    return baseline


def ranking(baseline, user_id, k=None):
    return list(itertools.islice(baseline.rank(user_id, 0.0), k))


def first_user(city):
    return next(iter(city)).user_id


def test_an_unknown_user_gets_popular_places(baseline, city):
    assert ranking(baseline, "stranger") == ranking(fitted(find_baseline("popular"), city[:FITTED]), "stranger")


def test_a_ranking_holds_every_place_seen_even_one_met_after_training(baseline, city):
    baseline.learn(checkin("newcomer", "new place", 0))
    for user_id in first_user(city), "newcomer":
        assert set(ranking(baseline, user_id)) == {"new place", *city[:FITTED].table["poi_id"].to_pylist()}


def test_a_new_users_repeat_visits_to_a_new_place_are_recommended(baseline):
    for hour in range(120):
        baseline.learn(checkin("newcomer", "new place", hour))
        if hour % 6 == 5:
            baseline.retrain()
    assert "new place" in ranking(baseline, "newcomer", 3)


def test_it_beats_chance_threefold(baseline, city):
    hits = []
    for each in city[FITTED : FITTED + SCORED]:
        hits.append(each.place.poi_id in ranking(baseline, each.user_id, 5))
        baseline.learn(each)
    assert np.mean(hits) > 3 * 5 / len(set(ranking(baseline, "stranger")))


def test_only_retraining_moves_weights(baseline, city):
    if isinstance(baseline, LearnedBaseline):
        user_id = first_user(city)
        before = ranking(baseline, user_id)
        for each in city[FITTED : FITTED + SCORED]:
            if each.user_id != user_id:
                baseline.learn(each)
        assert ranking(baseline, user_id, len(before)) == before
        baseline.retrain()
        assert ranking(baseline, user_id, len(before)) != before


def test_the_seed_alone_decides_and_global_random_state_is_left_alone(kind, city):
    def outcome(seed):
        baseline = fitted(kind, city[:60], seed)
        for each in city[60:120]:
            baseline.learn(each)
        baseline.retrain()
        return [ranking(baseline, each.user_id) for each in city[:20]]

    def global_state():
        return random.getstate(), np.random.get_state()[1:], torch.get_rng_state().numpy()

    state = global_state()
    first = outcome(1)
    np.testing.assert_equal(global_state(), state)
    torch.rand(1)
    assert outcome(1) == first
    assert (outcome(2) != first) == kind.is_random


@pytest.mark.parametrize("length", [0, 1, 2])
def test_it_starts_from_next_to_nothing(kind, city, length):
    baseline, places = fitted(kind, city[:length]), set(city[:length].table["poi_id"].to_pylist())
    baseline.retrain()
    assert set(ranking(baseline, first_user(city))) == places
    for hour in range(3):
        baseline.learn(checkin("only user", "only place", hour))
        baseline.retrain()
        assert set(ranking(baseline, "only user")) == places | {"only place"}
