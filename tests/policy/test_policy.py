import copy
import math

import numpy as np
import pytest
import torch

from nextstop.features.assemble import FEATURE_NAMES, STATE_NAMES
from nextstop.features.observations import Observations
from nextstop.policy import Policy
from nextstop.policy.config import PolicyConfig
from nextstop.policy.exploration import epsilon_greedy
from nextstop.policy.heads import ScaledLinear


def policy_reading_the_first_feature(**settings):
    """Its online logit is a candidate's first feature, and its target logit twice that."""
    policy = Policy(PolicyConfig(**settings), seed=0)
    policy.online.forward = lambda state, features, mask: features[..., 0].masked_fill(~mask, -math.inf)
    policy.target.forward = lambda *observation: 2 * policy.online.forward(*observation)
    policy.miss.forward = lambda *_: torch.tensor([math.log(0.2 / 0.8)])
    return policy


def batch_of(logits, truth, next_mask=(True, True, False)):
    features = torch.zeros(1, 3, len(FEATURE_NAMES))
    features[0, :, 0] = torch.tensor(logits)
    seen = {
        "state": torch.zeros(1, len(STATE_NAMES)),
        "features": features,
        "mask": torch.tensor([[True, True, False]]),
    }
    done = {"action": torch.tensor([0]), "truth": torch.tensor([truth]), "reward": torch.tensor([0.7])}
    return (
        seen | done | {f"next_{name}": value for name, value in seen.items()} | {"next_mask": torch.tensor([next_mask])}
    )


def test_the_loss_is_the_squared_td_error_plus_the_cross_entropy():
    loss = policy_reading_the_first_feature(gamma=0.9, td_weight=2, imitation_weight=3).loss(
        batch_of([1, 2, 9], truth=1)
    )
    td_error = 0.7 + 0.9 * (5 + 0.03 * 4) - (5 + 0.03 * 1)
    assert loss.td_errors.item() == pytest.approx(td_error, abs=1e-6)
    assert loss.total.item() == pytest.approx(2 * td_error**2 + 3 * math.log((1 + math.exp(-1)) / 0.8), abs=1e-5)


def test_without_the_true_place_or_a_next_state_only_the_reward_and_the_miss_teach():
    loss = policy_reading_the_first_feature(gamma=0.9).loss(batch_of([1, 2, 9], truth=-1, next_mask=[False] * 3))
    assert loss.total.item() == pytest.approx((0.7 - 5.03) ** 2 - math.log(0.2))


def test_the_target_is_refreshed_on_schedule_and_the_average_trails_the_online_weights():
    policy = Policy(PolicyConfig(target_every=3, average_over=4), seed=0)
    policy.updates += 99
    online, target, averaged = (head.layers[-1].bias for head in (policy.online, policy.target, policy.averaged))
    start = online.item()
    online.data += 1
    seen = []
    for _ in range(3):
        policy.after_update()
        seen += [target.item() - start, averaged.item() - start]
    assert seen == pytest.approx([0, 1 / 4, 0, 7 / 16, 1, 37 / 64])


def test_weight_decay_shrinks_the_q_head_and_leaves_the_chance_of_a_miss_alone():
    policy = Policy(PolicyConfig(learning_rate=0.1, weight_decay=0.5), seed=0)
    optimizer, before = policy.optimizer(), copy.deepcopy(policy)
    for parameter in (*policy.online.parameters(), *policy.miss.parameters()):
        parameter.grad = torch.zeros_like(parameter)
    optimizer.step()
    torch.testing.assert_close(policy.online.state.weight, 0.95 * before.online.state.weight)
    torch.testing.assert_close(policy.miss.state_dict(), before.miss.state_dict())


def test_inputs_are_standardised_by_what_was_tracked():
    layer, rows = ScaledLinear(2, 3), torch.tensor([[0.0, 10.0], [4.0, 30.0]])
    layer.track(rows, rate=1.0)
    standard = (rows - torch.tensor([2.0, 20.0])) / torch.tensor([4.01, 100.01]).sqrt()
    torch.testing.assert_close(
        torch.nn.functional.linear(rows, *layer.folded()),
        torch.nn.functional.linear(standard, layer.weight, layer.bias),
    )


def test_exploration_picks_real_candidates_at_its_rate_and_depends_on_the_position_alone():
    logits, positions = np.tile(np.float32([0, 5, 0, 0, -np.inf]), (8000, 1)), np.arange(100, 8100)
    actions = epsilon_greedy(logits, positions, epsilon=0.2, seed=1)
    assert np.bincount(actions, minlength=5) / 8000 == pytest.approx([0.05, 0.85, 0.05, 0.05, 0], abs=0.012)
    assert actions.max() == 3
    assert (epsilon_greedy(logits[7::3], positions[7::3], epsilon=0.2, seed=1) == actions[7::3]).all()
    assert (epsilon_greedy(logits, positions, epsilon=0.2, seed=2) != actions).any()


def test_exploration_passes_over_gaps_among_the_candidates():
    logits = np.tile(np.float32([-np.inf, 5, -np.inf, 0]), (200, 1))
    assert set(epsilon_greedy(logits, np.arange(200), epsilon=1, seed=0)) == {1, 3}


def test_the_td_loss_alone_is_the_same_for_scoring_only_the_action():
    batch = batch_of([1, 2, 9], truth=-1)
    alone, both = (Policy(PolicyConfig(gamma=0.9, imitation_weight=weight), 0).loss(batch) for weight in (0, 1))
    assert alone.total.item() == pytest.approx(both.td_errors.item() ** 2)


def test_the_feedback_is_the_gradient_of_the_gap_between_expected_and_actual_reward():
    policy = Policy(PolicyConfig(gamma=0.9), seed=0)
    policy.online.of_action = lambda state, features, action: 2 * state[:, 0] + 5 * features[:, 0]
    seen = Observations(
        np.float32([[10]]), np.int32([[0, 1]]), np.empty((1, 0, 0)), np.empty((1, 2)), None, np.float16([[9], [4]])
    )
    gap = 0.1 * (5 + 0.03 * 40) - 0.7
    of_state, of_features = policy.input_gradients(seen, np.array([1]), np.float32([0.7]))
    assert [of_state.item(), of_features.item()] == pytest.approx([2 * gap * 0.003 * 2, 2 * gap * 0.003 * 5], rel=1e-4)
