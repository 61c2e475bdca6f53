import numpy as np
import pytest
import torch

from nextstop.representation.encoder import ContextEncoder, margin_loss


def test_the_joint_embedding_follows_equations_5_to_8():
    torch.manual_seed(0)
    encoder, contexts = ContextEncoder(dimensions=4, layers=2), torch.randn(1, 5, 4)
    torch.nn.init.normal_(encoder.gate)
    joint = encoder(contexts, torch.tensor([[True, True, True, False, False]]))

    z = contexts[0, :3].numpy()
    own, adjacency = z[0], np.array([[1, 1, 1], [1, 1, 0], [1, 0, 1]])
    root = np.diag(adjacency.sum(1) ** -0.5)
    for convolution in encoder.convolutions:
        z = np.maximum(root @ adjacency @ root @ z @ convolution.lin.weight.detach().numpy().T, 0)
    attention = np.exp(z @ own) / np.exp(z @ own).sum()
    gate = 1 / (1 + np.exp(-encoder.gate.detach().numpy()))
    assert z.any()
    assert joint[0].tolist() == pytest.approx(gate * own + (1 - gate) * (attention @ z), abs=1e-6)


def test_the_margin_loss_follows_equation_9():
    true, corrupted = torch.tensor([[0.5, -0.5]]), torch.tensor([[[1.0, 0.25], [-3.0, 0.0]]])
    assert margin_loss(true, corrupted, margin=1.0) == (1 + 1 - 1.25) + 0
