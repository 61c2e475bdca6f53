"""A learner whose optimiser, loss, target updates and weight averaging are the library's."""

from typing import Any

from ray.rllib.algorithms.dqn.torch.dqn_torch_learner import DQNTorchLearner
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.utils.metrics import TD_ERROR_KEY
from torch import Tensor

from nextstop.moments import moments, restore_moments
from nextstop.policy.policy import Policy, Weights
from nextstop.tensors import Tensors


class CandidateLearner(DQNTorchLearner):
    @property
    def _policy(self) -> Policy:
        return self.module[DEFAULT_MODULE_ID].unwrapped().policy

    def moments(self) -> Tensors:
        return moments(self.get_optimizer())

    def restore(self, weights: Weights, optimizer_moments: Tensors) -> None:
        self._policy.set_weights(weights)
        restore_moments(self.get_optimizer(), optimizer_moments)

    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        parameters = list(self._policy.online.parameters())
        self.register_optimizer(module_id=module_id, optimizer=self._policy.optimizer(), params=parameters)

    def compute_loss_for_module(self, *, module_id: str, config: Any, batch: Any, fwd_out: dict[str, Tensor]) -> Tensor:
        self.metrics.log_value((module_id, TD_ERROR_KEY), fwd_out["td_errors"].cpu().numpy(), reduce="item")
        return fwd_out["total"]

    def after_gradient_based_update(self, *, timesteps: dict[str, Any]) -> None:
        self._policy.after_update()  # in place of DQN's own target update
