"""From a request to a list: checking it, scoring it, suggesting, giving reasons, similar places, and lists in bulk."""

from nextstop.answers.campaign import write_campaign
from nextstop.answers.catalogue import Categories, PlaceStatus, categories, place_status
from nextstop.answers.lists import Recommendation, Recommendations, answer, best_places, model_version, warm_up
from nextstop.answers.requests import Question, Request, ask
from nextstop.answers.similarity import SimilarPlaces, similar
from nextstop.checkins.validation.rules import MAX_LISTED
from nextstop.policy.chances import MAX_K
