"""Torch tables that grow with the stream, and torch's randomness kept apart from the caller's."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn


@contextmanager
def seeded(random: np.random.Generator) -> Iterator[None]:
    """Layers and dropout take no generator, so seed the global one and put it back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(random.integers(2**63)))
        yield


def grow(table: nn.Parameter, rows: int, spread: float, optimizer: torch.optim.Optimizer) -> None:
    """Add rows scattered around the mean row, and extend the optimizer's moments with them."""
    if rows <= len(table):
        return
    noise = spread * torch.randn(rows - len(table), *table.shape[1:])
    table.grad = None
    table.data = torch.cat([table.data, noise + table.data.sum(0) / max(len(table), 1)])
    state = optimizer.state.get(table, {})
    for name, moment in state.items():
        if moment.dim():
            state[name] = torch.cat([moment, torch.zeros_like(noise)])
