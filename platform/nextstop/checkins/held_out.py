"""Holding out the places that each user found last."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from nextstop.checkins.stream import Checkins


def split_latest_places(checkins: Checkins, share: float, shuffled: bool = False) -> tuple[Checkins, Checkins]:
    """Return the check-ins to keep, and those at the last `share` of each user's places, by first visit.

    With `shuffled`, the places count as found in a random order, which is the same every time.
    """
    table, exact = checkins.table.select(["user_id", "poi_id"]).to_pandas(), Fraction(share).limit_denominator()
    firsts = table.drop_duplicates()
    found = (firsts.sample(frac=1, random_state=0) if shuffled else firsts).groupby("user_id")["poi_id"]
    is_late = found.cumcount(ascending=False) < found.transform("size") * exact.numerator // exact.denominator
    is_held = is_late.sort_index().to_numpy(bool)[table.groupby(["user_id", "poi_id"], sort=False).ngroup().to_numpy()]
    kept, held = (replace(checkins, table=checkins.table.take(np.flatnonzero(rows))) for rows in (~is_held, is_held))
    return kept, held
