"""An optimiser's memory of past gradients, as plain arrays."""

from collections import defaultdict

import torch
from numpy.typing import NDArray


def moments(optimizer: torch.optim.Optimizer) -> dict[str, NDArray]:
    state = optimizer.state_dict()["state"]
    return {
        f"{index}.{name}": value.numpy(force=True).copy() for index in state for name, value in state[index].items()
    }


def restore_moments(optimizer: torch.optim.Optimizer, arrays: dict[str, NDArray]) -> None:
    state = defaultdict[int, dict[str, torch.Tensor]](dict)
    for key, array in arrays.items():
        index, name = key.split(".")
        state[int(index)][name] = torch.tensor(array)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
