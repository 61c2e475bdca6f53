"""What a learner needs of a policy, and the learner of one process."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

Batch = dict[str, NDArray]
Weights = dict[str, NDArray]


class Loss(NamedTuple):
    total: Tensor
    td_errors: Tensor  # (batch,)


class Trainable(nn.Module, ABC):
    """Q-heads with their loss, and everything else that changes their weights."""

    updates: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("updates", torch.tensor(0))

    @abstractmethod
    def loss(self, batch: Mapping[str, Tensor]) -> Loss: ...

    @abstractmethod
    def optimizer(self) -> torch.optim.Optimizer: ...

    @abstractmethod
    def after_update(self) -> None: ...

    def weights(self) -> Weights:
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}

    def set_weights(self, weights: Weights) -> None:
        self.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


_Policy = TypeVar("_Policy", bound=Trainable, covariant=True)


class Learner(Protocol[_Policy]):
    """Holds the weights that are being trained."""

    @property
    def policy(self) -> _Policy: ...

    def update(self, batch: Batch) -> NDArray[np.float32]:
        """Take one gradient step, and return the batch's TD errors."""


class PolicyTrainer(Generic[_Policy]):
    def __init__(self, policy: _Policy) -> None:
        self.policy, self.optimizer = policy, policy.optimizer()

    def update(self, batch: Batch) -> NDArray[np.float32]:
        """Take one gradient step, and return the batch's TD errors."""
        device = self.policy.updates.device
        loss = self.policy.loss({name: torch.from_numpy(column).to(device) for name, column in batch.items()})
        self.optimizer.zero_grad()
        loss.total.backward()
        self.optimizer.step()
        self.policy.after_update()
        return loss.td_errors.cpu().numpy()


@torch.no_grad()
def move_towards(averaged: nn.Module, online: nn.Module, updates: int, average_over: int) -> None:
    """Take an update into a running average of the weights."""
    rate = max(min(1.0, 5 / updates), 1 / average_over)  # early weights are soon out of date
    for mean, latest in zip(
        averaged.state_dict(keep_vars=True).values(), online.state_dict(keep_vars=True).values(), strict=True
    ):
        mean.lerp_(latest, rate) if mean.is_floating_point() else mean.copy_(latest)
