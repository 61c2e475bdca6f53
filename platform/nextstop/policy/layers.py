"""The steps of a Q-head, on tensors to train it and on arrays to act, where torch's calls would take too long."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from nextstop.numerics.kernels import direct, kernel, single


def rectified(inputs: Any, weight: Any, bias: Any) -> Any:
    """Return a layer's units, (batch, candidates, units). `bias` is (batch, units). Either batch may be 1, for all."""
    if isinstance(inputs, torch.Tensor):
        sums = inputs.float() @ weight.T
        return (sums.add_(bias[:, None]) if len(sums) >= len(bias) else sums + bias[:, None]).relu_()
    sums = inputs.astype(np.float32, copy=False) @ weight.T  # one product for each query, so none depends on another
    units = sums if len(sums) >= len(bias) else sums.repeat(len(bias), 0)
    _add_and_rectify(units, bias)
    return units


def dots(inputs: Any, weight: Any) -> Any:
    """Return `inputs @ weight.T`. On arrays, a matrix product would round a row by where it is in its batch."""
    return inputs @ weight.T if isinstance(inputs, torch.Tensor) else np.vecdot(inputs[..., None, :], weight)


def masked(logits: Any, mask: Any) -> Any:
    return logits.where(mask, -torch.inf) if isinstance(logits, torch.Tensor) else np.where(mask, logits, -np.inf)


@direct
@kernel
def _add_and_rectify(units: NDArray[np.float32], bias: NDArray[np.float32]) -> None:
    for row in range(len(units)):
        own = bias[min(row, len(bias) - 1)]
        for candidate in range(units.shape[1]):
            for unit in range(units.shape[2]):
                units[row, candidate, unit] = max(units[row, candidate, unit] + own[unit], single(0))
