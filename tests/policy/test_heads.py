import numpy as np
import pytest
import torch
from scipy.special import expit

from nextstop.policy.heads import PairHead, PlaceHead


def weighted(head, **weights):
    """With those weights, no biases, and inputs left unscaled."""
    state = {name: value.fill_(0.99 if "variance" in name else 0) for name, value in head.state_dict().items()}
    head.load_state_dict(state | {f"{name}.weight": torch.tensor(value) for name, value in weights.items()})
    return head


def test_the_pair_head_is_one_network_over_the_state_joined_to_each_candidate():
    weights = {"state": [[1.0, 2], [0, 1]], "features": [[3.0], [-1]], "layers.0": [[1.0, 10]]}
    head = weighted(PairHead(2, 1, (2,), "relu"), **weights)
    state, features = torch.tensor([[1.0, 1]]), torch.tensor([[[2.0], [-2], [0]]])
    logits = head(state, features, torch.tensor([[True, True, False]]))
    assert logits[0].tolist() == pytest.approx([9 + 0, 0 + 30, -torch.inf])
    assert head.of_action(state, features[:, 1], torch.tensor([1])).item() == pytest.approx(30)


def test_a_smooth_unit_is_the_silu_of_twice_its_input_in_training_and_in_acting():
    head = weighted(PairHead(1, 1, (1,), "silu"), **{"state": [[0.0]], "features": [[1.0]], "layers.0": [[1.0]]})
    values = np.array([-1e6, *np.linspace(-30, 30, 1001), 1e6], np.float32)
    arrays = np.zeros((1, 1), np.float32), values[None, :, None], np.ones((1, len(values)), bool)
    expected = pytest.approx(2 * values * expit(2 * values), rel=1e-5, abs=1e-6)
    assert head(*map(torch.from_numpy, arrays))[0].tolist() == expected
    assert head.frozen()(*arrays)[0] == expected


def test_the_plain_dqn_has_an_output_for_each_place_and_zero_for_those_that_came_too_late():
    head = weighted(PlaceHead(2, 2, (2,)), **{"state": [[1.0, 2], [-1, 0]], "layers.0": [[2.0, 5], [-1, 7]]})
    state, nothing = torch.tensor([[1.0, 1]]), torch.empty(1, 0)
    logits = head(state, nothing, torch.tensor([[True, True, True, False]]))
    assert logits[0].tolist() == pytest.approx([6, -3, 0, -torch.inf])
    assert head.of_action(state.expand(3, 2), nothing, torch.arange(3)).tolist() == pytest.approx([6, -3, 0])
