"""The state-action Q-head (DRPR figure 5)."""

import itertools
from collections.abc import Iterable
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

Layer = tuple[Tensor, Tensor]  # weight and bias


class ScaledLinear(nn.Linear):
    """A linear layer's weights, for inputs standardised by running statistics of what it was trained on."""

    mean: Tensor
    variance: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("variance", torch.ones(inputs))

    def folded(self) -> Layer:
        """Scaling the weights is the same as scaling the inputs, and there are far fewer of them."""
        weight = self.weight * (self.variance + 0.01).rsqrt()
        return weight, self.bias - weight @ self.mean

    @torch.no_grad()
    def track(self, rows: Tensor, rate: float) -> None:
        if len(rows):
            self.mean.lerp_(rows.mean(0), rate)
            self.variance.lerp_((rows - self.mean).square().mean(0), rate)


class QHead(nn.Module):
    """Scores each (state, candidate) pair on its own, so the number of candidates is free to vary."""

    def __init__(self, state_width: int, feature_width: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.state = ScaledLinear(state_width, hidden[0])
        self.features = ScaledLinear(feature_width, hidden[0])
        self.layers = nn.ModuleList(nn.Linear(*widths) for widths in itertools.pairwise((*hidden, 1)))

    def folded(self) -> list[Layer]:
        later = [(layer.weight, layer.bias) for layer in cast(Iterable[nn.Linear], self.layers)]
        return [self.state.folded(), self.features.folded(), *later]

    def forward(self, state: Tensor, features: Tensor, mask: Tensor) -> Tensor:
        return logits_of(self.folded(), state, features, mask)


def logits_of(layers: list[Layer], state: Tensor, features: Tensor, mask: Tensor) -> Tensor:
    """A folded head's logits, (batch, candidates). They are minus infinity where there is no candidate."""
    of_state, of_features, *later = layers
    hidden = linear(features.float(), *of_features) + linear(state, *of_state).unsqueeze(1)
    for layer in later:
        hidden = linear(hidden.relu_(), *layer)
    return hidden.squeeze(-1).where(mask, -torch.inf)


def q_values(logits: Tensor) -> Tensor:
    """One head serves both losses: rewards span about 0.2 where the logits of likely and unlikely places span 7."""
    return 0.5 + 0.03 * logits
