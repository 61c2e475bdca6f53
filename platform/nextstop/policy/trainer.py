"""Updating a policy in this process."""

import numpy as np
import torch
from numpy.typing import NDArray

from nextstop.policy.policy import Policy
from nextstop.policy.replay_buffer import Batch


class PolicyTrainer:
    def __init__(self, policy: Policy) -> None:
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
