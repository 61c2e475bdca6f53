"""Ordering suggestions by what feedback has taught."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from nextstop.feedback.config import FeedbackConfig
from nextstop.feedback.engagement import Engagement
from nextstop.feedback.head import FeedbackPolicy
from nextstop.feedback.inputs import NAMES
from nextstop.feedback.lists import GivenList
from nextstop.numerics.determinism import one_thread
from nextstop.policy import Weights

_PLACE_SHOWN, _OWN_IGNORED = NAMES.index("place_shown"), NAMES.index("own_ignored")


class FeedbackWeights(NamedTuple):
    """The event of new weights for the feedback head."""

    weights: Weights


class RerankerState(NamedTuple):
    lists: tuple[GivenList, ...] = ()
    weights: Weights | None = None  # none until the head has learned something


class Reranker:
    """The counts of feedback, and the head that is served. Without either, it leaves lists as they are."""

    def __init__(self, config: FeedbackConfig, state: RerankerState | None = None) -> None:
        lists, self.weights = state or RerankerState()
        self.config, self.engagement = config, Engagement(config, lists)
        self.clock: Callable[[], float] = time.time  # which lists expire by
        self._policy: FeedbackPolicy | None = None

    @property
    def is_active(self) -> bool:
        return bool(self.weights or self.engagement.users)

    def apply(self, event: GivenList | FeedbackWeights) -> None:
        if isinstance(event, GivenList):
            self.engagement.add(event)
        else:
            self.weights, self._policy = event.weights, None

    def state(self) -> RerankerState:
        now_s = self.clock()
        return RerankerState(tuple(each for each in self.engagement if each.expires_s > now_s), self.weights)

    def new_policy(self, seed: int = 0) -> FeedbackPolicy:
        """Return a copy of the served weights, to train."""
        policy = FeedbackPolicy(self.config, seed)
        if self.weights:
            policy.set_weights(self.weights)
        return policy

    def values(self, inputs: NDArray[np.float16]) -> tuple[NDArray, NDArray]:
        """Return each place's Q-value, and the chance of a tap if it were shown first."""
        self._policy = self._policy or self.new_policy()
        with torch.inference_mode(), one_thread():
            outputs = self._policy.averaged(torch.from_numpy(inputs)).double()
            return self._policy.averaged.q_values(outputs).numpy(), outputs[:, 0].sigmoid().numpy()


def exploration_chances(inputs: NDArray[np.float16]) -> NDArray[np.float64]:
    """Return the chance that each of some places, best first, is the one to try. The rarely shown have more."""
    times_shown = np.exp(inputs[:, _PLACE_SHOWN].astype(float) + inputs[:, _OWN_IGNORED])
    weights = 1 / (times_shown * np.sqrt(np.arange(len(inputs)) + 1))
    return weights / weights.sum()
