"""From a Q-head's logits to the chance that each candidate is the next check-in."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from nextstop.candidates.choice import Layout
from nextstop.features.observations import Hint, Observations
from nextstop.graph.schema import NONE
from nextstop.numerics.kernels import kernel
from nextstop.policy.heads import ScaledLinear
from nextstop.policy.layers import dots

MAX_K = 1000  # places in a list
_OUTSIDE = 0.5  # a place that no source chose is the less likely for that, which the head cannot know
_UNKNOWN_AROUND = 1.5  # places that are no candidates, against the unvisited ones around, at even odds of a miss
_UNKNOWN_ANYWHERE = 1e-12  # their density per km², far from every known place
_TINY, _LOWEST = 1e-300, -1e4  # of a weight, and of a logit
_UNWEIGHTED = np.empty((0, 0), np.float32)


class MissHead(nn.Module):
    """Gives the logit of "none of these": that the next place is not among the usual candidates.

    It only reads the Q-head's logits, and so changes no ranking. It starts from how evenly they are spread.
    """

    def __init__(self, state_width: int) -> None:
        super().__init__()
        self.spread, self.state = nn.Parameter(torch.tensor([0.8, 0.1])), ScaledLinear(state_width, 1)
        nn.init.zeros_(self.state.weight)
        nn.init.constant_(self.state.bias, -0.6)

    def forward(self, state: Tensor, logits: Tensor, log_weights: Tensor | None = None) -> Tensor:
        """Take (batch, state_width) and (batch, candidates), and return (batch,). A candidate may stand for several."""
        arrays = logits.numpy(force=True), None if log_weights is None else log_weights.numpy(force=True)
        spreads = torch.from_numpy(_spreads(*arrays, logits.shape[1])).to(state.device)
        return _logit(spreads, state, self.spread[None], *self.state.folded())

    @torch.no_grad()
    def frozen(self) -> Callable[[NDArray, NDArray, int], NDArray]:
        """Return `forward` on arrays, with the weights as they are now. It reads so many of the first logits."""
        weights = [each.numpy(force=True).copy() for each in (self.spread[None], *self.state.folded())]
        return lambda state, logits, usual: _logit(_spreads(logits, None, usual), state, *weights)


def _logit(spreads: Any, state: Any, of_spreads: Any, of_state: Any, bias: Any) -> Any:
    return (dots(spreads, of_spreads) + dots(state, of_state) + bias)[:, 0]


def _spreads(logits: NDArray[np.float32], log_weights: NDArray[np.float32] | None, usual: int) -> NDArray[np.float32]:
    """Return (rows, 2): the softmax's entropy and its largest share, each about 0 where they are usual."""
    spreads = np.empty((len(logits), 2), np.float32)
    _write_spreads(logits, _UNWEIGHTED if log_weights is None else log_weights, usual, spreads)
    return spreads


@kernel
def _write_spreads(logits: NDArray, log_weights: NDArray, usual: int, spreads: NDArray) -> None:
    for row in range(len(logits)):
        top, total, moment = _highest(logits[row, :usual]), 0.0, 0.0
        for column in range(usual):
            gap = max(logits[row, column], _LOWEST) - top
            weight = math.exp(gap + (log_weights[row, column] if len(log_weights) else 0))
            total, moment = total + weight, moment + weight * gap
        spreads[row, 0], spreads[row, 1] = math.log(total) - moment / total - 2.5, 4 / total - 1


def log_chances(
    seen: Observations, logits: NDArray[np.float32], misses: NDArray, layout: Layout
) -> NDArray[np.float64]:
    """Return the log of each candidate's chance, (rows, candidates). `misses` are the logits of "none of these"."""
    logs, usual, counted = np.empty(logits.shape), layout.usual, layout.usual + layout.around
    peers = (usual, counted) if layout.around and not len(seen.table) else (0, usual)
    _write_logs(seen.candidates, seen.hints, logits, misses, usual, counted, *peers, logs)
    return logs


@kernel
def _write_logs(
    candidates: NDArray,
    hints: NDArray,
    logits: NDArray,
    misses: NDArray,
    usual: int,
    counted: int,
    first_peer: int,
    last_peer: int,
    logs: NDArray,
) -> None:
    """A row holds weights first, then chances, and at last their logs."""
    for row in range(len(logs)):
        values, top = logs[row], _highest(logits[row, :usual])
        miss = min(max(1 / (1 + math.exp(min(-misses[row], 50.0))), 1e-4), 0.999)
        for i in range(len(values)):
            values[i] = math.exp(min(max(logits[row, i] - top, -600), 50)) * (candidates[row, i] != NONE)
        _deal_by_taste(values, hints[row], usual)
        _cap_untried(values, hints[row], first_peer, last_peer)
        _cap_far(values, hints[row], usual)
        total = _TINY
        for value in values[:usual]:
            total += value
        for i in range(len(values)):
            chance = values[i] / total * (1 - miss) * (1 if i < usual else _OUTSIDE)
            values[i] = math.log(chance + _TINY) if candidates[row, i] != NONE else -math.inf
        if counted > usual:
            miss = _weigh_by_nearness(values, hints[row], counted, miss)
        most = math.log(miss / MAX_K)  # each further one stays below this, so no list adds up to more than one
        for i in range(counted, len(values)):
            values[i] -= np.logaddexp(0.0, values[i] - most)


@kernel
def _highest(logits: NDArray) -> float:
    top = _LOWEST
    for logit in logits:
        top = max(top, logit)
    return top


@kernel
def _deal_by_taste(weights: NDArray, hints: NDArray, usual: int) -> None:
    """The new places keep their sum, and discovery deals it out."""
    total = _TINY
    for i, weight in enumerate(weights[:usual]):
        total += weight * (hints[i, Hint.TASTE.value] > 0)
    for i in range(len(weights)):
        if hints[i, Hint.TASTE.value] > 0:
            weights[i] = hints[i, Hint.TASTE.value] * total


@kernel
def _cap_untried(weights: NDArray, hints: NDArray, first_peer: int, last_peer: int) -> None:
    """The head knows places without a crowd only as users' own, so they get no more than the median new place."""
    typical = -1.0
    for i in range(len(weights)):
        if hints[i, Hint.IS_UNTRIED.value]:
            if typical < 0:
                typical = _median_of_new(weights[first_peer:last_peer], hints[first_peer:last_peer])
            weights[i] = min(weights[i], typical)


@kernel
def _median_of_new(weights: NDArray, hints: NDArray) -> float:
    """By counting, as a kernel has no room to sort in. With no such place it is infinite."""
    low = high = math.inf
    for i, weight in enumerate(weights):
        if _is_peer(hints, i):
            count = not_above = 0
            for j, other in enumerate(weights):
                count += _is_peer(hints, j)
                not_above += _is_peer(hints, j) and other <= weight
            low = min(low, weight) if 2 * not_above >= count else low
            high = min(high, weight) if 2 * not_above > count else high
    return (low + high) / 2


@kernel
def _is_peer(hints: NDArray, i: int) -> bool:
    return hints[i, Hint.IS_NEW.value] > hints[i, Hint.IS_UNTRIED.value]


@kernel
def _cap_far(weights: NDArray, hints: NDArray, usual: int) -> None:
    near = far = _TINY
    for i, weight in enumerate(weights[:usual]):
        is_far = hints[i, Hint.FAR_CAP.value] > 0
        near, far = near + weight * (not is_far), far + weight * is_far
    for i in range(len(weights)):
        cap = hints[i, Hint.FAR_CAP.value]
        if cap > 0:
            weights[i] *= min(cap / (1 - min(cap, 0.99)) * near / far, 1.0)


@kernel
def _weigh_by_nearness(logs: NDArray, hints: NDArray, counted: int, miss: float) -> float:
    """Apply Bayes' rule to the position that was given, and return the new chance of a miss."""
    known = new = _TINY
    for i in range(len(logs)):
        logs[i] += hints[i, Hint.NEARNESS.value]
        if i < counted:
            joint = math.exp(logs[i])
            known, new = known + joint, new + joint * hints[i, Hint.IS_NEW.value]
    unknown = _UNKNOWN_AROUND * miss / (1 - miss) * new + _UNKNOWN_ANYWHERE
    log_evidence = math.log(known + unknown)
    for i in range(len(logs)):
        logs[i] -= log_evidence
    return unknown / (known + unknown)
