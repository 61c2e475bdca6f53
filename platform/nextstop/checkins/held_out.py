"""Holding out the places that each user found last."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from nextstop.checkins.stream import Checkins


def split_latest_places(checkins: Checkins, share: float) -> tuple[Checkins, Checkins]:
    """The check-ins to keep, and all those at the last `share` of each user's places, by first visit, rounded down."""
    table, exact = checkins.table.select(["user_id", "poi_id"]).to_pandas(), Fraction(share).limit_denominator()
    found = table.drop_duplicates().groupby("user_id")["poi_id"]
    is_late = found.cumcount(ascending=False) < found.transform("size") * exact.numerator // exact.denominator
    is_held = is_late.to_numpy(bool)[table.groupby(["user_id", "poi_id"], sort=False).ngroup().to_numpy()]
    kept, held = (replace(checkins, table=checkins.table.take(np.flatnonzero(rows))) for rows in (~is_held, is_held))
    return kept, held
