"""Rows that are far from the private place that they name, and so are of another place with the same id."""

from functools import cache

import numpy as np
import pandas as pd

from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.places.visitors import judge_places
from nextstop.checkins.records import Place
from nextstop.checkins.rows import Rows
from nextstop.checkins.validation.source_file import Mask


def find_misplaced(
    rows: Rows, order: np.ndarray, far: Mask, placed: Mask, catalogue: tuple[Place, ...], privacy: PrivacyConfig
) -> Mask:
    """Return which of the `far` rows of `order` must be left out. The `placed` rows gave a position of their own.

    A place is judged without its far rows, which so cannot make it public. If it is public, they stay, unless they
    say that they are at a private place, or would make this one private.
    """
    misplaced = np.zeros(len(far), bool)
    if not far.any():
        return misplaced
    order = order[np.isin(rows["poi_id"], rows["poi_id"][far])[order]]
    rows, far, says_private = rows.take(order), far[order], far[order]
    stated = cache(lambda category, private: bool(privacy.stated(Place("", category=category, private=private))))
    says_private[far] = list(
        map(stated, *(rows.said(name, rows[name][far]).to_pylist() for name in ("category", "private")))
    )
    # A row with no position, by someone who means another place, is no witness either.
    pairs = rows["poi_id"].astype(np.int64) * len(rows.words["user_id"]) + rows["user_id"]
    near = ~far & (placed[order] | ~pd.Series(pairs).isin(pairs[far]).to_numpy())
    by_near, by_all = (judge_places(rows.take(among), catalogue, privacy)[1] for among in (near, ~says_private))
    misplaced[order] = says_private | far & (by_near | by_all)[rows["poi_id"]]
    return misplaced
