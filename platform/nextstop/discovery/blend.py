"""From a place's signals to one score: a small network, fitted to find pairs of user and place that were hidden."""

import numpy as np
import torch
from numpy.typing import NDArray

from nextstop.discovery.atlas import Atlas
from nextstop.discovery.signals import SIGNAL
from nextstop.numerics.kernels import kernel, single

_UNITS, _STEPS, _BATCH, _RATE = 16, 300, 48, 0.03
_PRIOR = {
    "share_300m": 0.3,
    "share_1km": 0.3,
    "same_outing": 0.2,
    "same_visitors": 0.2,
}  # where there is little to go by


@kernel
def score(atlas: Atlas, logs: NDArray[np.float32], hidden: NDArray[np.float32]) -> float:
    """Return one place's logit, up to a constant for each user. `hidden` is room for the first layer's units."""
    total = single(0)
    for unit in range(len(hidden)):
        hidden[unit] = atlas.hidden[-1, unit]
    for signal, value in enumerate(logs):
        total += value * atlas.output[len(hidden) + signal]
        for unit in range(len(hidden)):
            hidden[unit] += value * atlas.hidden[signal, unit]
    for unit in range(len(hidden)):
        total += max(hidden[unit], single(0)) * atlas.output[unit]
    return total


def fit_blend(
    logs: NDArray[np.float32], mask: NDArray[np.bool_], wanted: NDArray[np.bool_], random: np.random.Generator
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Fit an atlas's `hidden` and `output`. `logs` is (users, pool, signals), and the other two are (users, pool)."""
    count, prior = len(SIGNAL.names), np.array([_PRIOR.get(name, 0) for name in SIGNAL.names], np.float32)
    steps = min(_STEPS, int(wanted.sum()) // 4)
    if not steps:
        return np.zeros((count + 1, 0), np.float32), prior
    mean, spread = logs[mask].mean(0), logs[mask].std(0) + 0.1
    inputs, absent, targets = map(torch.from_numpy, ((logs - mean) / spread, ~mask, wanted))
    first = random.normal(0, 0.3, (count, _UNITS)), np.zeros(_UNITS), np.zeros(_UNITS), prior * spread
    weight, bias, output, direct = parameters = [
        torch.tensor(each, dtype=torch.float32, requires_grad=True) for each in first
    ]
    optimizer = torch.optim.Adam(parameters, fused=True)
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = _RATE * (1 - step / steps)
        rows = torch.from_numpy(random.integers(len(inputs), size=_BATCH))
        batch = inputs[rows]
        logits = ((batch @ weight + bias).relu() @ output + batch @ direct).masked_fill(absent[rows], -torch.inf)
        optimizer.zero_grad()
        (-logits.log_softmax(1)[targets[rows]].sum() / _BATCH).backward()
        optimizer.step()
    w, b, v, d = (each.detach().numpy() for each in parameters)
    return np.vstack([w / spread[:, None], b - (mean / spread) @ w]), np.concatenate([v, d / spread])
