"""Learning from what became of suggestions: the lists, counts of their outcomes, and the Q-head that these reward."""

from nextstop.feedback.engagement import Engagement
from nextstop.feedback.head import FeedbackPolicy
from nextstop.feedback.lists import GivenList, Outcome, UnknownListError, reported
from nextstop.feedback.local import LocalFeedback
from nextstop.feedback.loop import FeedbackLoop
from nextstop.feedback.reranker import FeedbackWeights, Reranker, RerankerState
