"""From a request to a list: checking it, scoring it, giving reasons, and writing lists in bulk."""

from nextstop.answers.campaign import write_campaign
from nextstop.answers.recommendations import (
    MAX_K,
    Question,
    Recommendation,
    Recommendations,
    Request,
    answer,
    ask,
    model_version,
)
