"""The visitors of each place, counted over whole columns as the graph counts them one check-in at a time."""

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.places.privacy import REGULAR_DAYS
from nextstop.checkins.validation.source_file import Mask


def count_visitors(places: NDArray, users: NDArray, local_s: NDArray, size: int) -> tuple[NDArray[np.int64], Mask]:
    """Return the visitors of each of `size` places, and whether one of them is a regular.

    Each check-in is given by the codes of its place and its user, and by its local time in seconds since 1970.
    """
    days = (local_s // 86_400).astype(np.int32)
    user_count, day_count = int(users.max(initial=0)) + 1, int(days.max(initial=0)) + 1
    visits = (places.astype(np.int64) * user_count + users) * day_count + days
    visits.sort()
    pairs = visits[np.diff(visits, prepend=-1) > 0] // day_count  # a place and a user, once for each of their days
    later = pairs[REGULAR_DAYS - 1 :]
    regulars = np.bincount(later[later == pairs[: len(later)]] // user_count, minlength=size)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] // user_count, minlength=size), regulars > 0
