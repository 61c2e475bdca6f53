"""The steps of a Q-head, on tensors to train it and on arrays to act, where torch's calls would take too long."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from nextstop.numerics.kernels import direct, kernel, single
from nextstop.policy.config import Activation


def activated(inputs: Any, weight: Any, bias: Any, activation: Activation) -> Any:
    """Return a layer's units, (batch, candidates, units). `bias` is (batch, units). Either batch may be 1, for all."""
    if isinstance(inputs, torch.Tensor):
        sums = inputs.float() @ weight.T
        sums = sums.add_(bias[:, None]) if len(sums) >= len(bias) else sums + bias[:, None]
        return functional.silu(sums) if activation == "silu" else sums.relu_()
    sums = inputs.astype(np.float32, copy=False) @ weight.T  # one product for each query, so none depends on another
    units = sums if len(sums) >= len(bias) else sums.repeat(len(bias), 0)
    _add_and_activate(units, bias, activation == "silu")
    return units


def dots(inputs: Any, weight: Any) -> Any:
    """Return `inputs @ weight.T`. On arrays, a matrix product would round a row by where it is in its batch."""
    return inputs @ weight.T if isinstance(inputs, torch.Tensor) else np.vecdot(inputs[..., None, :], weight)


def masked(logits: Any, mask: Any) -> Any:
    return logits.where(mask, -torch.inf) if isinstance(logits, torch.Tensor) else np.where(mask, logits, -np.inf)


@direct
@kernel
def _add_and_activate(units: NDArray[np.float32], bias: NDArray[np.float32], is_silu: bool) -> None:
    for row in range(len(units)):
        own = bias[min(row, len(bias) - 1)]
        for candidate in range(units.shape[1]):
            for unit in range(units.shape[2]):
                total = units[row, candidate, unit] + own[unit]
                units[row, candidate, unit] = total / (single(1) + _exp(-total)) if is_silu else max(total, single(0))


@kernel
def _exp(value: float) -> float:
    """To about six digits. Unlike with `math.exp`, the processor can take many at a time."""
    value = min(max(value, single(-40)), single(40))
    doublings = np.rint(value * single(1 / math.log(2)))
    x = value - doublings * single(math.log(2))
    series = single(1) + x * (single(1 / 2) + x * (single(1 / 6) + x * (single(1 / 24) + x * single(1 / 120))))
    return (single(1) + x * series) * np.int32((np.int32(doublings) + 127) << 23).view(np.float32)
