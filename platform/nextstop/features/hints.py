"""What an observation says beside the features, for cases that a policy may never have been trained on."""

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.choice import Search
from nextstop.candidates.newly_listed import is_newly_listed
from nextstop.candidates.query import Query, distance_km
from nextstop.candidates.vicinity import log_likelihood
from nextstop.features.observations import Hint
from nextstop.features.user import Habits
from nextstop.graph import schema
from nextstop.graph.schema import HOUR_S, NONE, Arrays
from nextstop.numerics.kernels import kernel

_FAR_KM = 50.0  # beyond this, a place is in another city
# What such places may share, by the time since the last check-in. After three hours a flight may have landed.
_GAPS_S, _FAR_SHARES = np.array([2.5, 3, 12, 48]) * HOUR_S, np.array([0.01, 0.25, 0.25, 0.99])


@kernel
def write_hints(
    graph: Arrays, habits: Habits, query: Query, search: Search, candidates: NDArray[np.int32], hints: NDArray
) -> None:
    """Write one row's hints of new places, and of distance: from the user's position, or else from their last."""
    hints[:] = 0
    for i, place in enumerate(candidates):
        if place != NONE and habits.row_of[place] == NONE and not schema.count(graph, schema.FORMER, query.user, place):
            hints[i, Hint.IS_NEW.value], hints[i, Hint.IS_UNTRIED.value] = 1, is_newly_listed(graph, place)
        if place != NONE and search.vicinity.low_km:
            hints[i, Hint.NEARNESS.value] = log_likelihood(search.vicinity, schema.point_of(graph, place))
    if not search.vicinity.low_km and 0 <= query.gap_s < _GAPS_S[-1]:
        _mark_far(graph, query, candidates, hints)


@kernel
def _mark_far(graph: Arrays, query: Query, candidates: NDArray[np.int32], hints: NDArray) -> None:
    cap = _FAR_SHARES[0]
    for step in range(1, len(_GAPS_S)):
        passed = (query.gap_s - _GAPS_S[step - 1]) / (_GAPS_S[step] - _GAPS_S[step - 1])
        cap += (_FAR_SHARES[step] - _FAR_SHARES[step - 1]) * min(max(passed, 0.0), 1.0)
    for i, place in enumerate(candidates):
        if place != NONE and distance_km(graph, query, place) > _FAR_KM:
            hints[i, Hint.FAR_CAP.value] = cap
