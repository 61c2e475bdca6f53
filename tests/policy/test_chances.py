import math

import numpy as np
import pytest
import torch
from scipy import integrate, stats
from scipy.special import logit

from nextstop.candidates.choice import Layout
from nextstop.candidates.vicinity import Vicinity, log_likelihood
from nextstop.features.observations import Hint, Observations, Widths
from nextstop.policy import Policy, PolicyTrainer
from nextstop.policy.chances import log_chances
from nextstop.policy.config import PolicyConfig


def chances(odds, miss, layout=None, **hints):
    seen = Observations(None, np.arange(len(odds))[None], None, None, np.zeros((1, len(odds), len(Hint)), "f4"))
    for name, values in hints.items():
        seen.hints[0, :, Hint[name.upper()]] = values
    return np.exp(log_chances(seen, np.log([odds]).astype("f4"), logit(np.array([miss])), layout or Layout(len(odds))))[
        0
    ]


def test_the_candidates_share_what_a_miss_leaves():
    assert chances([3, 1], miss=0.2) == pytest.approx([0.6, 0.2])


def test_places_in_another_city_share_no_more_than_their_cap_and_are_left_alone_below_it():
    assert chances([1, 6, 3], miss=0.5, far_cap=[0, 0.1, 0.1]) == pytest.approx([0.45, 0.1 / 3, 0.05 / 3])
    assert chances([19, 1], miss=0.5, far_cap=[0, 0.1]) == pytest.approx([0.475, 0.025])


def test_taste_deals_out_the_chance_of_the_new_places_anew():
    assert chances([6, 3, 1], miss=0.5, taste=[0, 0.25, 0.75]) == pytest.approx([0.3, 0.05, 0.15])


def test_a_newly_listed_place_is_no_likelier_than_the_middling_new_one():
    hints = {"is_new": [0, 1, 1, 1, 1], "is_untried": [0, 0, 0, 0, 1]}
    assert chances([12, 1, 2, 3, 50], miss=0.5, **hints) == pytest.approx(np.array([12, 1, 2, 3, 2]) / 40)


def test_a_position_weighs_the_chances_by_bayes_rule():
    assert chances([3, 1], 0.2, Layout(1, 1), nearness=np.log([1, 18])) == pytest.approx([0.25, 0.75])


@pytest.mark.parametrize("km", [0, 0.03, 0.4, 12])
def test_the_likelihood_of_a_position_is_the_mean_of_gaussians(km):
    def density(log_width):
        return stats.norm.pdf([km, 0], scale=math.exp(log_width)).prod()

    mean = integrate.quad(density, math.log(0.05), math.log(5))[0] / math.log(100)
    assert log_likelihood(Vicinity((0.0, 0.0, 0.0)), (float(km), 0.0, 0.0)) == pytest.approx(math.log(mean), abs=1e-4)


def test_the_chance_of_a_miss_is_learned_from_the_state():
    random, policy = np.random.default_rng(0), Policy(PolicyConfig(learning_rate=0.02), 0, Widths(1, 1))
    trainer, state = PolicyTrainer(policy), np.float32([[0], [1]] * 64)
    for _ in range(300):
        truth = np.where(random.random(128) < 0.2 + 0.6 * state[:, 0], -1, 0)
        columns = {"features": np.zeros((128, 2, 1), "f2"), "mask": np.ones((128, 2), bool), "truth": truth}
        trainer.update(columns | {"state": state, "action": np.zeros(128, int), "reward": np.zeros(128, "f4")})
    assert policy.miss(torch.tensor(state[:2]), torch.zeros(2, 2)).sigmoid().tolist() == pytest.approx(
        [0.2, 0.8], abs=0.05
    )
