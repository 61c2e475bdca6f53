"""The library's policy as an RLModule."""

from typing import Any

import torch
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import QNetAPI, TargetNetworkAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor, nn

from nextstop.model import new_policy
from nextstop.policy.head import Head

Q_VALUES = "qf_preds"  # RLlib's name for them


class CandidateModule(TorchRLModule, QNetAPI, TargetNetworkAPI):
    """Q-values over a varying set of candidates. Its `model_config` holds the run's `Config` under "nextstop"."""

    def setup(self) -> None:
        self.policy = new_policy(self.model_config["nextstop"])

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Tensor]:
        return {Columns.ACTIONS: self._q_values(self.policy.averaged, batch)[Q_VALUES].argmax(1)}

    def _forward_train(self, batch: dict[str, Tensor], **kwargs: Any) -> dict[str, Tensor]:
        return self.policy.loss(batch)._asdict()

    def compute_q_values(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        return self._q_values(self.policy.online, batch)

    def make_target_networks(self) -> None:
        self.policy.target.load_state_dict(self.policy.online.state_dict())

    def get_target_network_pairs(self) -> list[tuple[nn.Module, nn.Module]]:
        return [(self.policy.online, self.policy.target)]

    @torch.no_grad()
    def forward_target(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        return self._q_values(self.policy.target, batch)

    def _q_values(self, head: Head, batch: dict[str, Any]) -> dict[str, Tensor]:
        seen = batch[Columns.OBS]
        return {Q_VALUES: self.policy.q_values(head(seen["state"], seen["features"], seen["mask"].bool()))}
