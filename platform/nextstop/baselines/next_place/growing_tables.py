"""Torch tables that grow with the stream."""

import torch
from torch import nn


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
