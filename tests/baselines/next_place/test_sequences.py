import numpy as np
import pytest
import torch

from builders import checkin
from nextstop.baselines.next_place.encoders import (
    CONTEXT,
    DIMENSIONS,
    Convolutions,
    MeanPool,
    Recurrence,
    SelfAttention,
)
from nextstop.baselines.next_place.sequence_model import SequenceModel
from nextstop.baselines.next_place.visits import Visits
from nextstop.numerics.determinism import seeded

pytestmark = pytest.mark.parametrize("encoder", [MeanPool, Convolutions, Recurrence, SelfAttention])


@pytest.mark.parametrize("training", [True, False])
def test_a_step_sees_earlier_steps_and_no_later_one(encoder, training):
    with seeded(np.random.default_rng(0)), torch.set_grad_enabled(training):
        encode, steps = encoder().train(training), torch.randn(2, CONTEXT, DIMENSIONS)
        changed = steps.clone()
        changed[:, 10] = torch.randn(DIMENSIONS)
        moved = (encode(steps) - encode(changed)).abs().amax((0, 2)) > 1e-6
    assert moved[:20].tolist() == [False] * 10 + [True] * 10


def test_a_query_reads_the_history_up_to_it_whatever_else_is_in_the_batch(encoder):
    checkins = [checkin("me", str(hour % 7), hour) for hour in range(100)]
    model, whole = SequenceModel(0, encoder, 0.01, 0.2), Visits(checkins)
    model.epoch(whole)
    steps = [1, 5, 6, 99]
    alone = np.concatenate([model.scores(Visits(checkins[:step]), [0], [step]) for step in steps])
    np.testing.assert_allclose(model.scores(whole, [0] * len(steps), steps), alone, atol=1e-4)
    assert not np.allclose(alone[1], alone[2], atol=1e-3)


def test_the_gradients_are_those_of_torchs_cross_entropy(encoder):
    model = SequenceModel(0, encoder, 0.01, 0.2)
    model.epoch(Visits(checkin("me", str(hour % 7), hour) for hour in range(20)))
    network, true = model.network, [2, 5, 5]
    inputs = torch.tensor([0]), torch.tensor([[1, 2, 5]]), torch.ones(1, 3, dtype=torch.bool)
    loss = torch.nn.functional.cross_entropy(network(*inputs) @ network.places.T + network.biases, torch.tensor(true))
    expected = torch.autograd.grad(loss, list(network.parameters()))
    network.zero_grad()
    network.backward(network(*inputs), true)
    torch.testing.assert_close([parameter.grad for parameter in network.parameters()], list(expected))
