import numpy as np
import pytest
from scipy import stats

from nextstop.evaluation.intervals import differences


def side(hits, counts):
    return np.stack([hits, counts], -1)[:, None]


def test_with_one_value_a_user_it_is_about_the_paired_t_interval():
    ours, theirs = np.random.default_rng(0).normal([[0.3], [0]], size=(2, 400))
    gap = differences(["x"], side(ours, np.ones(400)), side(theirs, np.ones(400)))["x"]
    assert (gap["low"], gap["high"]) == pytest.approx(stats.ttest_rel(ours, theirs).confidence_interval(), abs=0.01)
    assert gap["mean"] == pytest.approx(ours.mean() - theirs.mean())


@pytest.mark.parametrize(("users", "share"), [(300, None), (600, 0.1), (2500, 0.5)])
def test_equally_good_models_are_told_apart_in_2_to_9_percent_of_200_comparisons(users, share):
    """Users differ in how busy and how predictable they are, and in which model suits them. No share: both get all."""
    random, alarms = np.random.default_rng(0), 0
    for _ in range(200):
        counts = np.ceil(random.lognormal(2, 1, users)).astype(int)
        rates = (random.beta(2, 3, users) + random.normal(0, 0.05, (2, users))).clip(0, 1)
        is_ours = random.random(users) < (share or 0)
        seen = np.array([counts * is_ours, counts * ~is_ours] if share else [counts, counts])
        gap = differences(["x"], *map(side, random.binomial(seen, rates), seen))["x"]
        alarms += gap["low"] * gap["high"] > 0
    assert 4 <= alarms <= 18


def test_too_few_users_give_no_interval():
    one, two, none = side([1, 0], [2, 0]), side([1, 1], [1, 3]), side([0, 0], [0, 0])
    assert differences(["x"], one, two) == {"x": {"mean": 0.0, "low": None, "high": None}}
    assert differences(["x"], none, two)["x"]["mean"] is differences(["x"], none[:0], none[:0])["x"]["mean"] is None


@pytest.mark.parametrize(("users", "rate"), [(200, 0.05), (1000, 0.02), (6000, 0.003)])
def test_a_small_arm_that_has_not_seen_a_rare_outcome_yet_is_not_called_worse(users, rate):
    random, alarms, is_ours = np.random.default_rng(0), 0, np.arange(users) % 10 == 0
    for _ in range(200):
        events = random.random(users) < rate
        gap = differences(["x"], *(side(events & arm, arm) for arm in (is_ours, ~is_ours)))["x"]
        alarms += gap["low"] * gap["high"] > 0
    assert alarms <= 18
