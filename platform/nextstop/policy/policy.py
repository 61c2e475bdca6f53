"""The policy: three copies of the Q-head, and everything that changes their weights."""

import copy
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from nextstop.graph.layout import NONE
from nextstop.observation.facts import WIDTHS
from nextstop.observation.observations import Observations, Widths
from nextstop.policy.config import PolicyConfig
from nextstop.policy.experience import Experience
from nextstop.policy.head import Head, Layer, PairHead, PlaceHead, ScaledLinear
from nextstop.repeatable import seeded

Weights = dict[str, NDArray]

_CHUNK = 32  # queries scored at once; their activations fit in the processor's cache


class Loss(NamedTuple):
    total: Tensor
    td_errors: Tensor  # (batch,)


class Policy(nn.Module):
    """`online` is trained, `target` gives the bootstrap, and `averaged` acts."""

    updates: Tensor

    def __init__(self, config: PolicyConfig, seed: int, widths: Widths = WIDTHS) -> None:
        super().__init__()
        self.settings = config
        with seeded(seed):
            self.online: Head = (
                PlaceHead(widths.state, config.outputs, config.hidden)
                if config.outputs
                else PairHead(*widths, config.hidden)
            )
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.averaged = copy.deepcopy(self.target)
        self.register_buffer("updates", torch.tensor(0))
        self._acting: list[Layer] | None = None  # `averaged`, folded once for many queries
        self.register_load_state_dict_post_hook(Policy._weights_changed)

    @torch.inference_mode()
    def score(self, observations: Observations | Experience) -> NDArray[np.float32]:
        """Logits, (batch, candidates). A newcomer's are given by appeal, and those of a query by taste by discovery."""
        state, features, mask, table = observations.state, observations.features, observations.mask, observations.table
        if self._acting is None:
            self._acting = self.averaged.folded()
        logits = np.empty(mask.shape, np.float32)
        for start in range(0, len(logits), _CHUNK):
            rows = slice(start, start + _CHUNK)
            chunk: list[NDArray] = [state[rows], table[None] if len(table) else features[rows], mask[rows]]
            logits[rows] = self.averaged.logits(self._acting, *map(self._tensor, chunk)).cpu().numpy()
        return np.where(mask & ~np.isnan(observations.given), observations.given, logits)

    def q_values(self, logits: Tensor) -> Tensor:
        """One head serves both losses: rewards span about 0.2 where the logits of likely and unlikely places span 7.

        A logit of 0 is the value of earning the middling reward, a half, for ever.
        """
        return 0.5 / (1 - self.settings.gamma) + 0.03 * logits

    def loss(self, batch: Mapping[str, Tensor]) -> Loss:
        """The squared TD error of the action taken (DRPR eq. 3), plus the cross-entropy of the true place."""
        state, features, mask, action = batch["state"], batch["features"], batch["mask"], batch["action"]
        tracked = {name: batch.get(f"tracked_{name}", batch[name]) for name in ("state", "features", "mask")}
        self.online.track(**tracked, rate=max(1 / (int(self.updates) + 1), 0.001))
        if self.settings.inputs == "paths":  # embeddings are all constant at first, and need their random start
            for layer in self.online.children():
                if isinstance(layer, ScaledLinear):
                    layer.mute_constants()
        imitation: Tensor | float = 0.0
        if self.settings.imitation_weight:
            logits = self.online(state, features, mask)
            taken = logits.gather(1, action[:, None])[:, 0]
            imitation = cross_entropy(logits, batch["truth"], ignore_index=NONE, reduction="sum") / len(action)
        else:
            taken = self.online.of_action(state, _of_action(features, action), action)
        td_errors = batch["reward"] + self._discounted_future(batch) - self.q_values(taken)
        total = self.settings.td_weight * td_errors.square().mean() + self.settings.imitation_weight * imitation
        return Loss(total, td_errors.detach())

    def input_gradients(
        self, experience: Experience, rewards: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Of the squared gap between expected and actual reward: for each state, and each action's features.

        `Q` sums discounted rewards, so the reward that it expects of one step is `(1 - gamma) Q`.
        """
        features = experience.table[None] if len(experience.table) else experience.features
        state, shown, action = (self._tensor(each.copy()) for each in (experience.state, features, experience.action))
        state, chosen = state.requires_grad_(), _of_action(shown, action).requires_grad_()
        expected = (1 - self.settings.gamma) * self.q_values(self.online.of_action(state, chosen, action))
        gap = (expected - self._tensor(rewards)).square().sum()
        of_state, of_features = torch.autograd.grad(gap, (state, chosen), materialize_grads=True)
        return of_state.cpu().numpy(), of_features.cpu().numpy()

    @torch.no_grad()
    def _discounted_future(self, batch: Mapping[str, Tensor]) -> Tensor | float:
        if not self.settings.gamma:
            return 0.0
        best = self.q_values(self.target(batch["next_state"], batch["next_features"], batch["next_mask"]).amax(1))
        return self.settings.gamma * best.where(batch["next_mask"].any(1), 0.0)

    def _tensor(self, array: NDArray) -> Tensor:
        return torch.from_numpy(array).to(self.updates.device)

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.online.parameters(), self.settings.learning_rate, fused=True)

    @torch.no_grad()
    def after_update(self) -> None:
        """Move the averaged weights, and refresh the target network when it is due."""
        updates = int(self.updates.add_(1))
        rate = max(min(1.0, 5 / updates), 1 / self.settings.average_over)  # early weights are soon out of date
        for averaged, online in zip(
            self.averaged.state_dict().values(), self.online.state_dict().values(), strict=True
        ):
            averaged.lerp_(online, rate)
        self._weights_changed()
        if updates % self.settings.target_every == 0:
            self.target.load_state_dict(self.online.state_dict())

    def _weights_changed(self, *_: object) -> None:
        self._acting = None

    def weights(self) -> Weights:
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}

    def set_weights(self, weights: Weights) -> None:
        self.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


def _of_action(features: Tensor, action: Tensor) -> Tensor:
    rows = torch.arange(len(action), device=action.device)
    return features.expand(len(action), -1, -1)[rows, action].float()
