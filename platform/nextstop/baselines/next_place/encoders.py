"""Sequence encoders. Each maps (batch, steps, dimensions) to the same shape, and no step sees a later one."""

import torch
from torch import Tensor, nn
from torch.nn import functional

DIMENSIONS = 64
CONTEXT = 64  # the most steps that an encoder is given


class MeanPool(nn.Module):
    """The mean of the steps so far."""

    def forward(self, steps: Tensor) -> Tensor:
        return steps.cumsum(1) / torch.arange(1, steps.shape[1] + 1)[:, None]


class Convolutions(nn.Module):
    """Gated causal convolutions of width 2 with residual links. The dilation doubles until they span the context."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(2 * DIMENSIONS, 2 * DIMENSIONS) for _ in range(CONTEXT.bit_length() - 1))

    def forward(self, steps: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            earlier = functional.pad(steps, (0, 0, 2**depth, 0))[:, : steps.shape[1]]
            signal, gate = layer(torch.cat([earlier, steps], 2)).chunk(2, 2)
            steps = steps + signal.tanh() * gate.sigmoid()
        return steps


class Recurrence(nn.Module):
    """One LSTM layer with a residual link."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(DIMENSIONS, DIMENSIONS, batch_first=True)

    def forward(self, steps: Tensor) -> Tensor:
        return steps + self.lstm(steps)[0]


class SelfAttention(nn.Module):
    """Learned positions, then two blocks of causal self-attention."""

    def __init__(self) -> None:
        super().__init__()
        self.positions = nn.Parameter(0.02 * torch.randn(CONTEXT, DIMENSIONS))
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(DIMENSIONS, 2, DIMENSIONS, dropout=0, batch_first=True, norm_first=True)
            for _ in range(2)
        )

    def forward(self, steps: Tensor) -> Tensor:
        mask = nn.Transformer.generate_square_subsequent_mask(steps.shape[1])
        steps = steps + self.positions[: steps.shape[1]]
        for block in self.blocks:
            steps = block(steps, mask, is_causal=True)
        return steps
