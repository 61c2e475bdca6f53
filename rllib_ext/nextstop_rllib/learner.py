"""RLlib's learners, whose optimiser, loss, target updates and weight averaging are the library's."""

from collections.abc import Callable
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray
from ray.exceptions import RayTaskError
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from ray.rllib.policy.sample_batch import MultiAgentBatch, SampleBatch
from ray.rllib.utils.metrics import LEARNER_RESULTS, TD_ERROR_KEY
from torch import Tensor
from torch.utils import deterministic

from nextstop.files.tensors import Tensors
from nextstop.learning import new_policy
from nextstop.numerics.optimizer_state import moments, restore_moments
from nextstop.policy import Batch, Policy, Weights
from nextstop.policy.trainer import Trainable
from nextstop_rllib.batch_shares import shares


class CandidateLearner(TorchLearner):
    def build(self) -> None:
        super().build()
        # RLlib's seeding turns this on, at a cost for every tensor.
        deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]

    @property
    def policy(self) -> Trainable:
        return self.module[DEFAULT_MODULE_ID].unwrapped().policy

    def moments(self) -> Tensors:
        return moments(self.get_optimizer())

    def restore(self, weights: Weights, optimizer_moments: Tensors) -> None:
        self.policy.set_weights(weights)
        restore_moments(self.get_optimizer(), optimizer_moments)

    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        optimizer = self.policy.optimizer()
        trained = [each for group in optimizer.param_groups for each in group["params"]]
        self.register_optimizer(module_id=module_id, optimizer=optimizer, params=trained)

    def compute_loss_for_module(self, *, module_id: str, config: Any, batch: Any, fwd_out: dict[str, Tensor]) -> Tensor:
        self.metrics.log_value((module_id, TD_ERROR_KEY), fwd_out["td_errors"].cpu().numpy(), reduce="item")
        return fwd_out["total"]

    def after_gradient_based_update(self, *, timesteps: dict[str, Any]) -> None:
        self.policy.after_update()


class Learners:
    """An algorithm's learner group, as the loop's learner."""

    def __init__(self, algorithm: Any) -> None:
        self._group, self._metrics, plan = algorithm.learner_group, algorithm.metrics, algorithm.config.plan
        self._count, self._copy = plan.settings.learners, new_policy(plan.settings, plan.q_head)
        self._handles = self.each(lambda _: ray.get_runtime_context().current_actor) if self._group.is_remote else []

    @property
    def policy(self) -> Policy:
        """A copy in this process, with the weights as they are now."""
        self._copy.set_weights(self.weights())
        return self._copy

    def weights(self) -> Weights:
        """Return a copy of the policy's weights. A local learner gives views of its own."""
        state = self._group.get_weights()[DEFAULT_MODULE_ID]
        return {key.removeprefix("policy."): np.array(value) for key, value in state.items()}

    def update(self, batch: Batch) -> NDArray[np.float32]:
        parts = [
            MultiAgentBatch({DEFAULT_MODULE_ID: SampleBatch(share)}, len(share["action"]))
            for share in shares(batch, self._count)
        ]
        try:
            results = self._group.update(**{"batches": parts} if parts[1:] else {"batch": parts[0]})
        except RayTaskError:
            ray.get([each.__ray_ready__.remote() for each in self._handles])  # one's death fails the rest
            raise
        td_errors = [result[DEFAULT_MODULE_ID].pop(TD_ERROR_KEY).peek() for result in results]
        self._metrics.aggregate(results, key=LEARNER_RESULTS)
        return np.concatenate(td_errors)

    def each(self, call: Callable[[CandidateLearner], Any]) -> list[Any]:
        """Return what a function gives for each learner."""
        results = [result.result_or_error for result in self._group.foreach_learner(call).result_or_errors]
        if failed := [result for result in results if not result.ok]:
            raise failed[0].get()
        return [result.get() for result in results]
