"""The policy: three copies of the Q-head, and everything that changes their weights."""

import contextlib
import copy
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from nextstop.graph.layout import NONE
from nextstop.observation.observer import FEATURE_NAMES, STATE_NAMES, Observations
from nextstop.policy.config import PolicyConfig
from nextstop.policy.experience import Experience
from nextstop.policy.head import Layer, QHead, logits_of, q_values

Weights = dict[str, NDArray]

_TRACKED_ROWS = 16  # of each batch, for the input statistics
_CHUNK = 32  # queries scored at once; their activations fit in the processor's cache
_APPEAL, _CHECKINS = FEATURE_NAMES.index("appeal"), STATE_NAMES.index("checkins")


class Loss(NamedTuple):
    total: Tensor
    td_errors: Tensor  # (batch,)


class Policy(nn.Module):
    """`online` is trained, `target` gives the bootstrap, and `averaged` acts."""

    updates: Tensor

    def __init__(self, config: PolicyConfig, seed: int) -> None:
        super().__init__()
        self.settings = config
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.online = QHead(len(STATE_NAMES), len(FEATURE_NAMES), config.hidden)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.averaged = copy.deepcopy(self.target)
        self.register_buffer("updates", torch.tensor(0))
        self._acting: list[Layer] | None = None  # `averaged`, folded once for many queries
        self.register_load_state_dict_post_hook(Policy._weights_changed)

    @torch.inference_mode()
    def score(self, observations: Observations | Experience) -> NDArray[np.float32]:
        """Logits, (batch, candidates). Nothing is known of a newcomer, so their candidates go by appeal."""
        arrays, device = (observations.state, observations.features, observations.mask), self.updates.device
        if self._acting is None:
            self._acting = self.averaged.folded()
        logits = np.empty(observations.mask.shape, np.float32)
        for start in range(0, len(logits), _CHUNK):
            chunk = (torch.from_numpy(array[start : start + _CHUNK]).to(device) for array in arrays)
            logits[start : start + _CHUNK] = logits_of(self._acting, *chunk).cpu().numpy()
        is_newcomer = observations.state[:, _CHECKINS, None] == 0
        return np.where(is_newcomer & observations.mask, observations.features[..., _APPEAL], logits)

    def loss(self, batch: Mapping[str, Tensor]) -> Loss:
        """The squared TD error of the action taken (DRPR eq. 3), plus the cross-entropy of the true place."""
        state, features, mask, truth = batch["state"], batch["features"], batch["mask"], batch["truth"]
        rate = max(1 / (int(self.updates) + 1), 0.001)
        self.online.state.track(state, rate)
        self.online.features.track(features[:_TRACKED_ROWS][mask[:_TRACKED_ROWS]].float(), rate)
        logits = self.online(state, features, mask)
        taken = q_values(logits.gather(1, batch["action"][:, None])[:, 0])
        td_errors = batch["reward"] + self._discounted_future(batch) - taken
        imitation = nn.functional.cross_entropy(logits, truth, ignore_index=NONE, reduction="sum") / len(truth)
        total = self.settings.td_weight * td_errors.square().mean() + self.settings.imitation_weight * imitation
        return Loss(total, td_errors.detach())

    @torch.no_grad()
    def _discounted_future(self, batch: Mapping[str, Tensor]) -> Tensor | float:
        if not self.settings.gamma:
            return 0.0
        best = q_values(self.target(batch["next_state"], batch["next_features"], batch["next_mask"]).amax(1))
        return self.settings.gamma * best.where(batch["next_mask"].any(1), 0.0)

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


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Learn on one core. The matrices are too small to gain from more, and sums then add up alike on any machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
