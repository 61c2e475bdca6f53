"""Updating a policy in this process."""

import numpy as np
import torch
from numpy.typing import NDArray

from nextstop.policy.policy import Policy
from nextstop.policy.replay import Batch


class Trainer:
    def __init__(self, policy: Policy) -> None:
        self._policy, self._optimizer = policy, policy.optimizer()

    def update(self, batch: Batch) -> NDArray[np.float32]:
        """Take one gradient step, and return the batch's TD errors."""
        device = self._policy.updates.device
        loss = self._policy.loss({name: torch.from_numpy(column).to(device) for name, column in batch.items()})
        self._optimizer.zero_grad()
        loss.total.backward()
        self._optimizer.step()
        self._policy.after_update()
        return loss.td_errors.cpu().numpy()
