"""The library's policy as an RLModule."""

from typing import Any

import gymnasium as gym
import numpy as np
import torch
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import QNetAPI, TargetNetworkAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.utils.numpy import convert_to_numpy
from torch import Tensor, nn

from nextstop.config import Config
from nextstop.features.embedding import widths_of
from nextstop.learning import new_policy
from nextstop.policy import QHead

Q_VALUES = "qf_preds"  # RLlib's name for them
POSITIONS = "positions"  # of a batch's rows in the stream, which seed exploration


def spaces(config: Config) -> tuple[gym.Space, gym.Space]:
    """Return the spaces of one observation, and of the action: which candidate to recommend.

    Where every place is a candidate their number grows with the stream, and these give only the other sizes.
    """
    width = config.candidates.total
    state, features = widths_of(config.policy.inputs, config.representation.dimensions)
    observation: dict[str, gym.Space] = {
        "state": gym.spaces.Box(-np.inf, np.inf, (state,), np.float32),
        "features": gym.spaces.Box(-np.inf, np.inf, (width, features), np.float16),
        "mask": gym.spaces.MultiBinary(width),
    }
    return gym.spaces.Dict(observation), gym.spaces.Discrete(width)


class CandidateModule(TorchRLModule, QNetAPI, TargetNetworkAPI):
    """Q-values over a varying set of candidates. Its `model_config` has the run's `settings`, and any `q_head`."""

    def setup(self) -> None:
        self.policy = new_policy(self.model_config["settings"], self.model_config.get("q_head"))

    def _forward_inference(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Tensor]:
        logits = self._acting_logits(batch)
        return {Columns.ACTION_DIST_INPUTS: logits, Columns.ACTIONS: logits.argmax(1)}

    def _forward_exploration(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Tensor]:
        logits = self._acting_logits(batch)
        actions = torch.from_numpy(self.policy.choose(logits.numpy(), batch[POSITIONS]))
        return {Columns.ACTION_DIST_INPUTS: logits, Columns.ACTIONS: actions}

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

    def _acting_logits(self, batch: dict[str, Any]) -> Tensor:
        seen = convert_to_numpy(batch[Columns.OBS], reduce_type=False)
        return torch.from_numpy(self.policy.acting_logits(**seen))

    def _q_values(self, head: QHead, batch: dict[str, Any]) -> dict[str, Tensor]:
        seen = batch[Columns.OBS]
        return {Q_VALUES: self.policy.q_values(head(seen["state"], seen["features"], seen["mask"].bool()))}
