"""The Q-head whose reward is feedback."""

import copy
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, linear

from nextstop.feedback.config import FeedbackConfig
from nextstop.feedback.inputs import NAMES
from nextstop.feedback.lists import LEARNED_PLACES, Outcome
from nextstop.numerics.determinism import seeded
from nextstop.policy.heads import ScaledLinear
from nextstop.policy.trainer import Loss, Trainable, move_towards

REWARDED = Outcome.TAPPED, Outcome.VISITED, Outcome.DISMISSED  # the head's outputs, but for its last
_HIDDEN = 32
_MOST_DEVIATIONS = 3  # of an input from its mean. The head sees only what was shown, and must not extrapolate far
_AVERAGE_OVER = 50  # updates
# The logit of a tap before anything is learned. Only the first term is not zero for a user without feedback.
_PRIOR = {"log_chance": 0.5, "own_ignored": -0.5, "own_category_tap_lift": 0.5}
_PRIOR_BIASES = torch.tensor([0.0, -2.0, -4.0, 0.0])
# These scale the last layer's weights, and its biases and the effects of position, which so learn that much faster.
_GAIN, _BIAS_GAIN = 3, 10
# A head that learned to shun places that were ignored would never show one again, nor find out when that pays.
_IS_LEARNED = torch.tensor([name != "own_ignored" for name in NAMES])
_DECAY = 0.5  # of the weights, and so towards the prior
_POSITIONS = torch.stack([torch.arange(1.0, LEARNED_PLACES + 1).log(), torch.arange(LEARNED_PLACES) > 0], 1)


class FeedbackHead(nn.Module):
    """Gives the logits of a tap, a visit and a dismissal, and what the user's later lists are worth.

    It is a correction, at first of zero, to the next-place policy's chances.
    """

    prior: Tensor

    def __init__(self, config: FeedbackConfig) -> None:
        super().__init__()
        self.hidden, self.output = ScaledLinear(len(NAMES), _HIDDEN), nn.Linear(_HIDDEN, len(_PRIOR_BIASES))
        self.position = nn.Parameter(torch.zeros(_POSITIONS.shape[1], len(REWARDED)))
        self.output.weight.data[:] = self.output.bias.data[:] = 0
        slopes = torch.tensor([_PRIOR.get(name, 0.0) for name in NAMES])
        self.register_buffer("prior", torch.outer(torch.tensor([1.0, 1.0, 0.0, 0.0]), slopes))
        self._rewards = torch.tensor([config.tap_weight, config.visit_weight, -config.dismissal_weight])
        self._gamma = config.gamma

    def forward(self, inputs: Tensor) -> Tensor:
        """Take (..., NAMES), and return (..., 4) for a place at the top of its list."""
        inputs = inputs.float()
        scaled = (inputs * _IS_LEARNED - self.hidden.mean) * self.hidden.scale
        hidden = self.hidden(scaled.clamp(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)).relu_()
        correction = linear(hidden, _GAIN * self.output.weight, _BIAS_GAIN * self.output.bias)
        return linear(inputs, self.prior, _PRIOR_BIASES) + correction

    def q_values(self, outputs: Tensor) -> Tensor:
        return outputs[..., :-1].sigmoid() @ self._rewards.to(outputs.dtype) + self._gamma * outputs[..., -1]

    def errors(self, batch: Mapping[str, Tensor], future: Tensor | float = 0.0) -> tuple[Tensor, Tensor]:
        """Return each list's loss and its mean TD error, both (lists,). `future` is the value of the user's next."""
        outputs, shown = self(batch["inputs"]), batch["shown"]
        # What a place owes to its position is learned apart, and left out when places are ranked.
        logits, later = outputs[..., :-1] + _BIAS_GAIN * _POSITIONS @ self.position, outputs[..., -1]
        happened = (batch["outcomes"][..., None] & torch.tensor(REWARDED, dtype=torch.uint8) > 0).float()
        losses = binary_cross_entropy_with_logits(logits, happened, reduction="none").sum(-1)
        gap = (future - later) * batch["has_next"][:, None]
        td_errors = ((happened - logits.sigmoid()) @ self._rewards + self._gamma * gap).detach().abs()
        losses = losses + self._gamma * gap.square()
        return (losses * shown).sum(1), (td_errors * shown).sum(1) / shown.sum(1).clamp(1)


class FeedbackPolicy(Trainable):
    """`online` is trained. `averaged` gives the bootstrap, and is what may be served."""

    def __init__(self, config: FeedbackConfig, seed: int = 0) -> None:
        super().__init__()
        with seeded(seed):
            self.settings, self.online = config, FeedbackHead(config)
        self.averaged = copy.deepcopy(self.online).requires_grad_(False)

    def loss(self, batch: Mapping[str, Tensor]) -> Loss:
        """Return the cross-entropy of the shown places' outcomes, plus the squared TD error of what follows them."""
        self.online.hidden.track(
            batch["inputs"][batch["shown"]].float() * _IS_LEARNED, max(1 / (int(self.updates) + 1), 0.01)
        )
        self.online.hidden.mute_constants()
        future = self.averaged.q_values(self.averaged(batch["next_inputs"]))[:, None] if self.settings.gamma else 0.0
        losses, td_errors = self.online.errors(batch, future)
        return Loss((losses * batch["weights"]).mean(), td_errors)

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.online.parameters(), self.settings.learning_rate, weight_decay=_DECAY, fused=True)

    def after_update(self) -> None:
        move_towards(self.averaged, self.online, int(self.updates.add_(1)), _AVERAGE_OVER)
