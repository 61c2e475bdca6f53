"""Rows that are far from the private place that they name, and so are of another place with the same id."""

from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.places.visitors import count_visitors
from nextstop.checkins.records import Place
from nextstop.checkins.rows import Rows, Words
from nextstop.checkins.validation.source_file import Mask


def find_misplaced(
    rows: Rows,
    words: Words,
    order: NDArray[np.int64],
    far: Mask,
    placed: Mask,
    catalogue: pa.Table | None,
    privacy: PrivacyConfig,
) -> Mask:
    """Return which of the `far` rows of `order` must be left out. The `placed` rows gave a position of their own.

    A place is judged without its far rows, which so cannot make it public. If it is public, they stay, unless they
    say that they are at a private place, or would make this one private.
    """
    misplaced, has_far = np.zeros(len(rows), bool), np.zeros(len(words["poi_id"]), bool)
    has_far[rows["poi_id"][order[far[order]]]] = True
    if not has_far.any():
        return misplaced
    order = order[has_far[rows["poi_id"]][order]]
    places, codes = pd.factorize(rows["poi_id"][order])
    users, far = rows["user_id"][order], far[order]
    local_s = rows["time_us"][order] // 1_000_000 + rows["offset_s"][order].astype(np.int64)
    said = pa.table({column: words[column].take(rows[column][order]) for column in ("category", "private")})
    listed = said[:0]
    if catalogue is not None:
        found = pc.index_in(words["poi_id"].take(codes), catalogue["poi_id"].combine_chunks())
        listed = catalogue.select(said.column_names).take(found)

    @cache
    def is_private(category: str | None, private: bool | None, visitors: int, has_regular: bool) -> bool:
        return privacy.is_private(Place("", category=category, private=private), visitors, has_regular)

    def private_by(among: Mask) -> Mask:
        told = said.append_column("place", [places]).filter(among).group_by("place", use_threads=False)
        known = told.aggregate([("category", "first"), ("private", "max")])
        known = known.take(pc.index_in(np.arange(len(codes)), known["place"].combine_chunks()))
        columns = [known["category_first"], known["private_max"]]
        columns = list(map(pc.coalesce, listed.columns, columns)) if len(listed) else columns
        visitors, has_regular = count_visitors(places[among], users[among], local_s[among], len(codes))
        facts = *(column.to_pylist() for column in columns), visitors.tolist(), has_regular.tolist()
        return np.array(list(map(is_private, *facts)))[places]

    stated = cache(lambda category, private: bool(privacy.stated(Place("", category=category, private=private))))
    says_private = far.copy()
    says_private[far] = list(map(stated, *(column.to_pylist() for column in said.filter(far).columns)))
    # A row with no position, by someone who means another place, is no witness either.
    pairs = places * len(words["user_id"]) + users
    near = ~far & (placed[order] | ~pd.Series(pairs).isin(pairs[far]).to_numpy())
    misplaced[order] = says_private | far & (private_by(near) | private_by(~says_private))
    return misplaced
