"""The next-place policy's order, as it is and with places sinking as they are shown."""

import numpy as np
from numpy.typing import NDArray

from nextstop.feedback import GivenList, Reranker
from nextstop.feedback.config import FeedbackConfig
from nextstop.feedback.inputs import NAMES


class NoFeedback(Reranker):
    """Hears nothing, and explores nothing. The other baselines of the protocol derive from it."""

    def __init__(self, config: FeedbackConfig) -> None:
        super().__init__(config.model_copy(update={"epsilon": 0.0}))

    def learn(self, given: GivenList) -> None:
        """Take a list with its outcomes."""


class TimesShown(NoFeedback):
    """Divides each chance by 1 + the times that the user was shown the place."""

    def learn(self, given: GivenList) -> None:
        self.apply(given)

    def values(self, inputs: NDArray[np.float16]) -> tuple[NDArray, NDArray]:
        logs = inputs[:, NAMES.index("log_chance")].astype(float) - inputs[:, NAMES.index("own_ignored")]
        return logs, np.exp(logs)
