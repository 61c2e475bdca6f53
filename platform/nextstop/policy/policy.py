"""The policy: three copies of the Q-head, and everything that changes their weights."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from nextstop.candidates.choice import Layout
from nextstop.errors import NextstopError
from nextstop.features.assemble import WIDTHS
from nextstop.features.observations import Observations, Widths
from nextstop.graph.schema import NONE
from nextstop.numerics.determinism import seeded
from nextstop.policy.chances import MissHead, log_chances
from nextstop.policy.config import PolicyConfig
from nextstop.policy.exploration import epsilon_greedy
from nextstop.policy.heads import PairHead, PlaceHead, QHead, ScaledLinear
from nextstop.policy.trainer import Loss, Trainable, move_towards
from nextstop.settings import imported

_CHUNK = 16  # queries scored at once; their activations fit in the processor's cache


class Policy(Trainable):
    """`online` is trained, `target` gives the bootstrap, and `averaged` acts."""

    def __init__(
        self, config: PolicyConfig, seed: int, widths: Widths = WIDTHS, head: type[QHead] | None = None
    ) -> None:
        super().__init__()
        self.settings, self._seed = config, seed
        with seeded(seed):
            self.online, self.miss = _new_head(config, widths, head), MissHead(widths.state)
        self.miss.requires_grad_(config.imitation_weight > 0)  # only that loss scores every candidate
        self.target = copy.deepcopy(self.online).requires_grad_(False).eval()
        self.averaged = copy.deepcopy(self.target)
        self._acting: Callable[..., NDArray] | None = None  # `averaged`, frozen
        self._missing: Callable[..., NDArray] | None = None  # `miss`, frozen
        self.register_load_state_dict_post_hook(Policy._weights_changed)

    def train(self, mode: bool = True) -> Self:
        """Set the mode of the one head that is trained."""
        self.online.train(mode)
        return self

    def acting_logits(self, state: NDArray, features: NDArray, mask: NDArray, given: NDArray) -> NDArray[np.float32]:
        """Return the logits to act on, (batch, candidates). Where an observation gives its own, those."""
        if not self._acting:
            self._acting = self.averaged.frozen()
        forward = self._acting
        if len(mask) <= _CHUNK:
            logits = forward(state, features, mask)
        else:
            chunks = (slice(start, start + _CHUNK) for start in range(0, len(mask), _CHUNK))
            shared = len(features) == 1
            logits = np.concatenate(
                [forward(state[at], features if shared else features[at], mask[at]) for at in chunks]
            )
        np.copyto(logits, given, where=mask > np.isnan(given))
        return logits

    def choose(self, logits: NDArray[np.float32], positions: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the candidate that is rewarded in each row: the best, or now and then any."""
        return epsilon_greedy(logits, positions, self.settings.epsilon, self._seed)

    def score(self, observations: Observations) -> NDArray[np.float32]:
        """Return the candidates' logits, (rows, candidates)."""
        return self.acting_logits(**observations.inputs())

    def explore(self, observations: Observations, positions: NDArray[np.int64]) -> tuple[NDArray, NDArray]:
        """Return the candidates' logits, and the candidate that is chosen in each row."""
        return (logits := self.score(observations)), self.choose(logits, positions)

    def log_chances(self, seen: Observations, logits: NDArray[np.float32], layout: Layout | None = None) -> NDArray:
        """Return the log of each candidate's chance to be the next check-in, from what `score` gave."""
        if layout is None or len(seen.table):  # where every place is a candidate, a search adds none
            layout = Layout(logits.shape[1], layout.around if layout else 0)
        if not self._missing:
            self._missing = self.miss.frozen()
        return log_chances(seen, logits, self._missing(seen.state, logits, layout.usual), layout)

    def q_values(self, logits: Tensor) -> Tensor:
        """Return logits as Q-values. Rewards span about 0.2 where likely and unlikely places' logits span 7.

        A logit of 0 is the value of earning the middling reward, a half, for ever.
        """
        return 0.5 / (1 - self.settings.gamma) + 0.03 * logits

    def loss(self, batch: Mapping[str, Tensor]) -> Loss:
        """Return the squared TD error of the action taken (DRPR eq. 3), plus the cross-entropy of the outcome."""
        state, features, mask, action = batch["state"], batch["features"], batch["mask"], batch["action"]
        tracked = {name: batch.get(f"tracked_{name}", batch[name]) for name in ("state", "features", "mask")}
        self.online.track(**tracked, rate=(rate := max(1 / (int(self.updates) + 1), 0.001)))
        if self.settings.inputs == "paths":  # embeddings are all constant at first, and need their random start
            for layer in self.online.children():
                if isinstance(layer, ScaledLinear):
                    layer.mute_constants()
        imitation: Tensor | float = 0.0
        if self.settings.imitation_weight:
            logits = self.online(state, features, mask)
            taken = logits.gather(1, action[:, None])[:, 0]
            log_weights, truth = batch.get("log_weights", torch.zeros_like(logits)), batch["truth"]
            imitation = cross_entropy(logits + log_weights, truth, ignore_index=NONE, reduction="sum") / len(action)
            self.miss.state.track(tracked["state"], rate)
            is_miss = (truth == NONE).float()
            imitation = imitation + binary_cross_entropy_with_logits(self.miss(state, logits, log_weights), is_miss)
        else:
            taken = self.online.of_action(state, _of_action(features, action), action)
        td_errors = batch["reward"] + self._discounted_future(batch) - self.q_values(taken)
        total = self.settings.td_weight * td_errors.square().mean() + self.settings.imitation_weight * imitation
        return Loss(total, td_errors.detach())

    def input_gradients(
        self, observations: Observations, actions: NDArray[np.int64], rewards: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return the gradients of the squared error of the expected reward, by each state and each action's features.

        `Q` sums discounted rewards, so the reward that it expects of one step is `(1 - gamma) Q`.
        """
        seen, device = observations.inputs(), self.updates.device
        state, shown = (torch.tensor(seen[name], device=device) for name in ("state", "features"))
        action = torch.from_numpy(actions).to(device)
        state, chosen = state.requires_grad_(), _of_action(shown, action).requires_grad_()
        expected = (1 - self.settings.gamma) * self.q_values(self.online.of_action(state, chosen, action))
        gap = (expected - torch.from_numpy(rewards).to(device)).square().sum()
        of_state, of_features = torch.autograd.grad(gap, (state, chosen), materialize_grads=True)
        return of_state.cpu().numpy(), of_features.cpu().numpy()

    @torch.no_grad()
    def _discounted_future(self, batch: Mapping[str, Tensor]) -> Tensor | float:
        if not self.settings.gamma:
            return 0.0
        best = self.q_values(self.target(batch["next_state"], batch["next_features"], batch["next_mask"]).amax(1))
        return self.settings.gamma * best.where(batch["next_mask"].any(1), 0.0)

    def optimizer(self) -> torch.optim.Optimizer:
        groups = [
            {"params": [each for each in head.parameters() if each.requires_grad], "weight_decay": decay}
            for head, decay in ((self.online, self.settings.weight_decay), (self.miss, 0.0))
        ]
        return torch.optim.AdamW(groups, self.settings.learning_rate, fused=True)

    @torch.no_grad()
    def after_update(self) -> None:
        """Move the averaged weights, and refresh the target network when it is due."""
        move_towards(self.averaged, self.online, updates := int(self.updates.add_(1)), self.settings.average_over)
        self._weights_changed()
        if updates % self.settings.target_every == 0:
            self.target.load_state_dict(self.online.state_dict())

    def _weights_changed(self, *_: object) -> None:
        self._acting = self._missing = None


def _new_head(config: PolicyConfig, widths: Widths, head: Any) -> QHead:
    if head := head or (config.head and imported("policy.head", config.head)):
        if not (isinstance(head, type) and issubclass(head, QHead)):
            raise NextstopError(f"The Q-head {config.head} must be a subclass of nextstop.QHead.")
        return head(*widths, config.hidden)
    if config.outputs:
        return PlaceHead(widths.state, config.outputs, config.hidden)
    return PairHead(*widths, config.hidden, config.activation)


def _of_action(features: Tensor, action: Tensor) -> Tensor:
    rows = torch.arange(len(action), device=action.device)
    return features.expand(len(action), -1, -1)[rows, action].float()
