"""Learning from lists with feedback, behind a gate. Python, RLlib and the service differ only in the learner."""

import copy
import math

import numpy as np
import torch

from nextstop.feedback.head import FeedbackHead, FeedbackPolicy
from nextstop.feedback.lists import GivenList
from nextstop.feedback.replay import ListReplay
from nextstop.feedback.reranker import FeedbackWeights
from nextstop.policy import Learner, replay_once
from nextstop.policy.config import ReplayConfig

MIN_USERS = 10  # who must have had a say on new weights
_ROUND = 32  # lists, new or revised
_SCHEDULE = ReplayConfig(checkins_per_update=24, early_updates=10, slow_after=None)  # of updates, here by lists
_VOTE = 1.0  # the most log-likelihood that one user can give to either side


class FeedbackLoop:
    """New weights are served only once they have foretold later lists' outcomes better than the served ones."""

    def __init__(self, learner: Learner[FeedbackPolicy], seed: int) -> None:
        self._learner, self._random = learner, np.random.default_rng(seed)
        self.replay, self.verdicts = ListReplay(learner.policy.settings), list[bool]()
        self._served = copy.deepcopy(learner.policy)
        self._challenger: FeedbackPolicy | None = None
        self._challenged_at = self._taken = self._learned = 0

    def take(self, given: GivenList, is_established: bool, now_s: float) -> FeedbackWeights | None:
        """Learn from a list, or from more feedback on one. Return new weights to serve, if any have passed the gate."""
        self._taken += self.replay.put(given, is_established)
        if self._taken < self._learned + _ROUND:
            return None
        self.replay.tidy(now_s)
        weights = self._settle_challenge()
        for _ in range(_SCHEDULE.updates_by(self._taken) - _SCHEDULE.updates_by(self._learned)):
            replay_once(self.replay, self._learner, self._random)
        self._learned = self._taken
        if not self._challenger:
            self._challenger, self._challenged_at = copy.deepcopy(self._learner.policy), self.replay.serial
        return weights

    def recall(self, given: GivenList, is_established: bool) -> None:
        """Keep a list to replay that the weights have learned from already."""
        if self.replay.put(given, is_established) and self.replay.serial % _ROUND == 0:
            self.replay.tidy(-math.inf)

    def _settle_challenge(self) -> FeedbackWeights | None:
        batch = {name: torch.from_numpy(column) for name, column in self.replay.since(self._challenged_at).items()}
        users, of_lists = np.unique(batch["user"].numpy(), return_inverse=True)
        if not (challenger := self._challenger) or len(users) < MIN_USERS:
            return None
        gains = _losses(self._served.averaged, batch) - _losses(challenger.averaged, batch)
        self.verdicts.append(has_won := bool(np.bincount(of_lists, gains).clip(-_VOTE, _VOTE).sum() >= 0))
        self._served, self._challenger = challenger if has_won else self._served, None
        return FeedbackWeights(challenger.weights()) if has_won else None


@torch.no_grad()
def _losses(head: FeedbackHead, batch: dict[str, torch.Tensor]) -> np.ndarray:
    return head.errors(batch | {"has_next": torch.zeros_like(batch["has_next"])})[0].numpy()
