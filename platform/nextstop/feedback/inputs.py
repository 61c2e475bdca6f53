"""What the feedback head knows of a place that might be suggested."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nextstop.features.assemble import FEATURE_NAMES, STATE_NAMES
from nextstop.features.observations import Hint, Observations
from nextstop.feedback.engagement import EVERYTHING, PERSON, Engagement, UserEngagement
from nextstop.graph.schema import DAY_S

_OF_QUERY = (
    *("gap_minutes", "checkins", "checkins_7d", "checkins_30d", "places", "once_visited_7d"),
    *("hour_sine", "hour_cosine", "weekend"),
)
_OF_CANDIDATE = (
    *("visits", "recency", "appeal", "popularity", "popularity_1d", "popularity_7d", "popularity_30d", "people"),
    *("hour_share", "kind_of_day_share", "people_from_last", "people_from_recent", "distance_km", "nearest_own_km"),
    *("own_within_300m", "own_within_2km", "category_own", "category_hour_share", "zone_own"),
    *("visit_fit", "discovery", "same_outing", "same_visitors", "taste"),
)
_OF_POLICY = "log_chance", "logit", "nearness"
_OF_FEEDBACK = (
    *("own_ignored", "own_tapped", "shown_days", "shown_weeks", "user_shown", "user_tap_rate", "user_dismissal_rate"),
    *("own_category_shown", "own_category_tap_lift", "own_category_dismissal_lift"),
    *("place_shown", "place_tap_lift", "place_dismissal_lift", "category_tap_lift", "category_dismissal_lift"),
)
# Stored lists and weights have these in this order, so a change needs a migration.
NAMES = *_OF_QUERY, *_OF_CANDIDATE, *_OF_POLICY, *_OF_FEEDBACK
_STATE = np.array([STATE_NAMES.index(name) for name in _OF_QUERY])
_FEATURES = np.array([FEATURE_NAMES.index(name) for name in _OF_CANDIDATE])
_LOWEST = -30.0  # of a log
_FADING_DAYS = np.array([[2.0], [10.0]])  # of having been shown
_NOBODY = UserEngagement()


def observed(seen: Observations, row: int, logits: NDArray, log_chances: NDArray, columns: NDArray) -> NDArray:
    """Return the inputs that come from the next-place policy, (inputs, columns). The papers' presets have no paths."""
    inputs = np.zeros((len(NAMES) - len(_OF_FEEDBACK), len(columns)), np.float32)
    if seen.state.shape[1] == len(STATE_NAMES) and seen.features.shape[-1] == len(FEATURE_NAMES):
        inputs[: len(_STATE)] = seen.state[row, _STATE, None]
        inputs[len(_STATE) : -len(_OF_POLICY)] = seen.features[row, columns[None], _FEATURES[:, None]]
    logs = log_chances[columns], logits[columns] - logits.max(), seen.hints[row, columns, Hint.NEARNESS]
    inputs[-len(_OF_POLICY) :] = np.maximum(logs, _LOWEST)
    return inputs


def with_engagement(
    inputs: NDArray, engagement: Engagement, user_id: str, at_s: float, places: Sequence[str], categories: Sequence[str]
) -> NDArray[np.float16]:
    """Return all inputs, (places, NAMES), from those that `observed` gave."""
    user = engagement.users.get(user_id, _NOBODY)
    own, own_category, own_total = user.places.of(places), user.categories.of(categories), user.categories.of(_ALL)
    place, category = engagement.places.of(places) / PERSON, engagement.categories.of(categories) / PERSON
    total = engagement.categories.of(_ALL) / PERSON
    rates = (total[1:] + 0.1) / (total[0] + 2)  # of taps and of dismissals, over all users
    own_rates = (own_total[1:] + 20 * rates) / (own_total[0] + 20)
    of_user = np.concatenate([np.log1p(own_total[:1]), np.log(own_rates)]).repeat(len(places), 1)
    days = np.abs(at_s - np.fromiter(map(user.last_shown_s.get, places, itertools.repeat(np.inf)), float)) / DAY_S
    rows = (
        *(inputs, np.log1p([own[0] - own[1], own[1]]), np.exp(-days / _FADING_DAYS), of_user),
        *(np.log1p(own_category[:1]), _lift(own_category, own_rates, doubt=0)),
        *(np.log1p(np.maximum(place[:1] - 1, 0)), _lift(place, rates, doubt=1), _lift(category, rates, doubt=1)),
    )
    return np.concatenate(rows).T.astype(np.float16)


_ALL = (EVERYTHING,)


def _lift(counts: NDArray, rates: NDArray, doubt: float) -> NDArray:
    """The log of how many more taps and dismissals there were than expected, but for up to `doubt` people's."""
    expected = counts[0] * rates
    excess = counts[1:] - expected
    return np.log1p((excess - excess.clip(-doubt, doubt)) / (expected + 1))
