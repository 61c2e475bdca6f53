"""From a Q-head's logits to the chance that each candidate is the next check-in."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from nextstop.candidates.choice import Layout
from nextstop.features.observations import Hint, Observations
from nextstop.policy.heads import ScaledLinear

MAX_K = 1000  # places in a list
_OUTSIDE = 0.5  # a place that no source chose is the less likely for that, which the head cannot know
_UNKNOWN_AROUND = 1.5  # places that are no candidates, against the unvisited ones around, at even odds of a miss
_UNKNOWN_ANYWHERE = 1e-12  # their density per km², far from every known place
_TINY = 1e-300


class MissHead(nn.Module):
    """Gives the logit of "none of these": that the next place is not among the usual candidates.

    It only reads the Q-head's logits, and so changes no ranking. It starts from how evenly they are spread.
    """

    def __init__(self, state_width: int) -> None:
        super().__init__()
        self.spread, self.state = nn.Parameter(torch.tensor([0.8, 0.1])), ScaledLinear(state_width, 1)
        nn.init.zeros_(self.state.weight)
        nn.init.constant_(self.state.bias, -0.6)

    def forward(self, state: Tensor, logits: Tensor, log_weights: Tensor | float = 0.0) -> Tensor:
        """Take (batch, state_width) and (batch, candidates), and return (batch,). A candidate may stand for several."""
        logs = (logits.detach().clamp(min=-1e4) + log_weights).log_softmax(1)
        entropy = (logs.exp() * (log_weights - logs)).sum(1)
        spread = torch.stack([entropy - 2.5, 4 * (logs - log_weights).amax(1).exp() - 1], 1)
        weight, bias = self.state.folded()  # a matrix product would round a row by where it is in its batch
        return (spread * self.spread).sum(1) + (state * weight).sum(1) + bias


def log_chances(
    seen: Observations, logits: NDArray[np.float32], misses: NDArray, layout: Layout
) -> NDArray[np.float64]:
    """Return the log of each candidate's chance, (rows, candidates). `misses` are the chances of "none of these"."""
    usual, misses = slice(layout.usual), misses[:, None].astype(np.float64).clip(1e-4, 0.999)
    weights = np.exp((logits - logits[:, usual].max(1, initial=-1e4, keepdims=True)).clip(-600, 50), dtype=np.float64)
    weights *= (mask := seen.mask)
    taste, far_cap, nearness, is_new, is_untried = (seen.hints[..., hint] for hint in Hint)

    def total(values: NDArray, columns: slice = usual) -> NDArray:
        return values[:, columns].sum(1, keepdims=True) + _TINY

    if (by_taste := taste > 0).any():  # the new places keep their sum, and discovery deals it out
        weights = np.where(by_taste, taste * total(weights * by_taste), weights)
    for row in np.flatnonzero(is_untried.any(1)):  # the head knows places without a crowd only as users' own
        peers = slice(layout.usual, layout.usual + layout.around) if layout.around and not len(seen.table) else usual
        if len(typical := weights[row, peers][(is_new > is_untried)[row, peers]]):
            weights[row] = np.where(is_untried[row], np.minimum(weights[row], np.median(typical)), weights[row])
    if (is_far := far_cap > 0).any():
        allowed = far_cap / (1 - far_cap.clip(max=0.99)) * total(weights * ~is_far)
        far = total(weights * is_far)
        weights = np.where(is_far, weights * np.minimum(allowed, far) / far, weights)
    chances = weights / total(weights) * (1 - misses)
    chances[:, layout.usual :] *= _OUTSIDE
    logs, counted = np.where(mask, np.log(chances + _TINY), -np.inf), layout.usual + layout.around
    if layout.around:  # Bayes' rule
        joint = np.exp(logs := logs + nearness)
        unknown = _UNKNOWN_AROUND * misses / (1 - misses) * total(joint * is_new, slice(counted)) + _UNKNOWN_ANYWHERE
        evidence = total(joint, slice(counted)) + unknown
        logs, misses = logs - np.log(evidence), unknown / evidence
    further = logs[:, counted:]  # each stays below a share of the misses, so no list adds up to more than one
    further -= np.logaddexp(0, further - np.log(misses / MAX_K))
    return logs
