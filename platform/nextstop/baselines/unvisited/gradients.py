"""What the discoverers that are written in PyTorch share."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from nextstop.discovery.pairs import Pairs


def table(rows: int, dimensions: int, scale: float = 0.01) -> Tensor:
    return (scale * torch.randn(rows, dimensions)).requires_grad_()


def visited(pairs: Pairs) -> tuple[Tensor, Tensor, Tensor]:
    """Return the user, the place and the visits of each pair, in order of user."""
    users = np.arange(pairs.visits.shape[0]).repeat(np.diff(pairs.visits.indptr))
    return torch.from_numpy(users), torch.from_numpy(pairs.visits.indices).long(), torch.from_numpy(pairs.visits.data)


def batches(rows: Tensor, most: int, fewest_batches: int) -> tuple[Tensor, ...]:
    """Split rows into batches, which are smaller if a small data set would otherwise get too few steps."""
    return rows.split(min(most, 1 + len(rows) // fewest_batches))


def descend(parameters: Iterable[Tensor], losses: Iterable[Tensor], learning_rate: float) -> None:
    """Take a step of Adam on each loss, which is computed only once the step before it has been taken."""
    optimizer = torch.optim.Adam(parameters, learning_rate, fused=True)
    for loss in losses:
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
