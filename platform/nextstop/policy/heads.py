"""Q-heads. Their `features` are (batch, candidates, width), or (1, candidates, width) for a table that all share."""

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from nextstop.policy.config import Activation
from nextstop.policy.layers import activated, dots, masked

Layer = tuple[Tensor, Tensor]  # weight and bias

TRACKED_ROWS = 16  # of each batch, for the statistics of the features
_SILU_GAIN = 2  # on a hidden unit's input. At 1, a new head is almost linear, and learns more slowly


class ScaledLinear(nn.Linear):
    """A linear layer's weights, for inputs standardised by running statistics of what it was trained on."""

    mean: Tensor
    variance: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("variance", torch.ones(inputs))

    @property
    def scale(self) -> Tensor:
        return (self.variance + 0.01).rsqrt()

    def folded(self) -> Layer:
        """Scaling the weights is the same as scaling the inputs, and there are far fewer of them."""
        weight = self.weight * self.scale
        return weight, self.bias - weight @ self.mean

    @torch.no_grad()
    def track(self, rows: Tensor, rate: float) -> None:
        if len(rows):
            self.mean.lerp_(rows.mean(0), rate)
            self.variance.lerp_((rows - self.mean).square().mean(0), rate)

    @torch.no_grad()
    def mute_constants(self) -> None:
        """Zero the random weights of inputs that have never varied, which would swamp the rest on the day they did."""
        self.weight[:, self.variance < 1e-8] = 0


class QHead(nn.Module, ABC):
    """Gives each candidate a logit. A subclass takes `(state_width, feature_width, hidden)`, and has `forward`."""

    @abstractmethod
    def forward(self, state: Tensor, features: Tensor, mask: Tensor) -> Tensor:
        """Return logits, (batch, candidates), with minus infinity where `mask` is false.

        `state` is (batch, state_width), and `features` may be in half precision.
        """

    def frozen(self) -> Callable[[NDArray, NDArray, NDArray], NDArray]:
        """Return `forward` on arrays, for many calls with the weights as they are now."""
        device = next(self.parameters(), torch.empty(0)).device

        @torch.inference_mode()
        def forward(*arrays: NDArray) -> NDArray:
            return self(*(torch.from_numpy(each).to(device) for each in arrays)).numpy(force=True)

        return forward

    def of_action(self, state: Tensor, features: Tensor, action: Tensor) -> Tensor:
        """Return one candidate's logit for each query, from that candidate's features, (batch, width)."""
        return self(state, features[:, None], torch.ones_like(action[:, None], dtype=torch.bool))[:, 0]

    def track(self, state: Tensor, features: Tensor, mask: Tensor, rate: float) -> None:
        """See a training batch before its update, to keep statistics of the inputs."""


class _ScaledHead(QHead):
    def __init__(self, state_width: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.state = ScaledLinear(state_width, hidden[0])

    @abstractmethod
    def folded(self) -> list[Layer]: ...

    @abstractmethod
    def logits(self, layers: list[Layer], state: Tensor, features: Tensor, mask: Tensor) -> Tensor: ...

    def forward(self, state: Tensor, features: Tensor, mask: Tensor) -> Tensor:
        return self.logits(self.folded(), state, features, mask)

    def track(self, state: Tensor, features: Tensor, mask: Tensor, rate: float) -> None:
        self.state.track(state, rate)


class PairHead(_ScaledHead):
    """Scores each (state, candidate) pair on its own, so the number of candidates is free to vary (DRPR figure 5)."""

    def __init__(self, state_width: int, feature_width: int, hidden: tuple[int, ...], activation: Activation) -> None:
        super().__init__(state_width, hidden)
        self.features, self._activation = ScaledLinear(feature_width, hidden[0]), activation
        self.layers = nn.ModuleList(nn.Linear(*widths) for widths in itertools.pairwise((*hidden, 1)))

    def folded(self) -> list[Layer]:
        layers = [self.state.folded(), self.features.folded(), *_unscaled(self.layers)]
        if self._activation == "silu":
            layers[:-1] = [(_SILU_GAIN * weight, _SILU_GAIN * bias) for weight, bias in layers[:-1]]
        return layers

    def logits(self, layers: list[Any], state: Any, features: Any, mask: Any) -> Any:
        (of_state, bias), (of_features, other_bias), *later, (of_units, last_bias) = layers
        units = activated(features, of_features, dots(state, of_state) + (bias + other_bias), self._activation)
        for weight, bias in later:
            units = activated(units, weight, bias[None], self._activation)
        return masked(dots(units, of_units)[..., 0] + last_bias, mask)

    @torch.no_grad()
    def frozen(self) -> Callable[[NDArray, NDArray, NDArray], NDArray]:
        layers = [[np.array(each.numpy(force=True)) for each in layer] for layer in self.folded()]
        for layer in layers[1:-1]:
            layer[0] = np.asfortranarray(layer[0])  # as the product reads it
        return functools.partial(self.logits, layers)

    def track(self, state: Tensor, features: Tensor, mask: Tensor, rate: float) -> None:
        super().track(state, features, mask, rate)
        features = features[:TRACKED_ROWS]
        self.features.track(features[mask[: len(features)]].float(), rate)


class PlaceHead(_ScaledHead):
    """A plain DQN, with an output for each place (DRPR section 3.2.1). A place that has none keeps a logit of 0."""

    def __init__(self, state_width: int, places: int, hidden: tuple[int, ...]) -> None:
        super().__init__(state_width, hidden)
        self.layers = nn.ModuleList(nn.Linear(*widths) for widths in itertools.pairwise((*hidden, places)))
        for parameter in self.layers[-1].parameters():
            nn.init.zeros_(parameter)  # so that spare outputs change nothing

    def folded(self) -> list[Layer]:
        return [self.state.folded(), *_unscaled(self.layers)]

    def logits(self, layers: list[Layer], state: Tensor, features: Tensor, mask: Tensor) -> Tensor:
        (first, *later, (weight, bias)), width = layers, mask.shape[1]
        logits = _through([*later, (weight[:width], bias[:width])], linear(state, *first))
        return pad(logits, (0, width - logits.shape[1])).where(mask, -torch.inf)

    def of_action(self, state: Tensor, features: Tensor, action: Tensor) -> Tensor:
        first, *later, (weight, bias) = self.folded()
        hidden, output = _through(later, linear(state, *first)).relu(), action.clamp(max=len(bias) - 1)
        return ((hidden * weight[output]).sum(1) + bias[output]) * (output == action)


def _unscaled(layers: nn.ModuleList) -> list[Layer]:
    return [(layer.weight, layer.bias) for layer in cast(Iterable[nn.Linear], layers)]


def _through(layers: list[Layer], hidden: Tensor) -> Tensor:
    for layer in layers:
        hidden = linear(hidden.relu_(), *layer)
    return hidden
