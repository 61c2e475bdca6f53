"""Vowpal Wabbit's contextual bandit, on the feedback head's own candidates and inputs."""

import numpy as np
from numpy.typing import NDArray
from vowpalwabbit import Workspace

from nextstop.baselines.feedback.counting import NoFeedback
from nextstop.feedback import GivenList, Outcome
from nextstop.feedback.config import FeedbackConfig
from nextstop.feedback.inputs import NAMES

OPTIONS = "--cb_adf --cb_type mtr --learning_rate 0.05"  # the best rate of those tried before the held-out part
_EXAMPLE = "|a " + " ".join(f"{number}:%.4g" for number in range(len(NAMES)))


class VowpalWabbit(NoFeedback):
    """Each shown place is a round of its own, with a cost of -1 for a tap. A list has the lowest expected costs."""

    def __init__(self, config: FeedbackConfig) -> None:
        super().__init__(config)
        self._bandit = Workspace(f"{OPTIONS} --quiet")

    def learn(self, given: GivenList) -> None:
        self.apply(given)
        for example, outcome, chance in zip(_examples(given.inputs), given.outcomes, given.propensities, strict=False):
            self._bandit.learn([f"0:{-bool(outcome & Outcome.TAPPED)}:{chance} {example}"])

    def values(self, inputs: NDArray[np.float16]) -> tuple[NDArray, NDArray]:
        rewards = -np.array(self._bandit.predict(_examples(inputs)))
        return rewards, rewards.clip(0, 1)


def _examples(inputs: NDArray[np.float16] | None) -> list[str]:
    return [] if inputs is None else [_EXAMPLE % tuple(row) for row in inputs.tolist()]
