"""Which places are private, judged over whole columns as the graph judges them one check-in at a time."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from nextstop.checkins.places.privacy import REGULAR_DAYS, PrivacyConfig
from nextstop.checkins.records import Place
from nextstop.checkins.rows import Rows
from nextstop.checkins.validation.source_file import Mask


def judge_places(rows: Rows, catalogue: Iterable[Place], privacy: PrivacyConfig) -> tuple[list[str | None], Mask]:
    """Return the category of each place's code, and whether it is private, after rows that are in stream order."""
    first = rows.first_at_each_place(np.flatnonzero(rows["category"] >= 0))
    flags = np.full(len(first), -1, np.int8)
    np.maximum.at(flags, rows["poi_id"], rows["private"])
    categories = rows.said("category", np.append(rows["category"], -1)[first]).to_pylist()
    stated, listed = rows.said("private", flags).to_pylist(), {place.poi_id: place for place in catalogue}
    for code, place in enumerate(map(listed.get, rows.words["poi_id"].to_pylist() if listed else [])):
        if place:
            categories[code] = place.category or categories[code]
            stated[code] = stated[code] if place.private is None else place.private

    @cache
    def is_private(category: str | None, private: bool | None, visitors: int, has_regular: bool) -> bool:
        return privacy.is_private(Place("", category=category, private=private), visitors, has_regular)

    return categories, np.array(list(map(is_private, categories, stated, *(each.tolist() for each in _visitors(rows)))))


def _visitors(rows: Rows) -> tuple[np.ndarray, Mask]:
    """Return the visitors of each place's code, and whether one of them is a regular."""
    days = (rows["timestamp"] // 1_000_000 + rows["utc_offset_s"].astype(np.int64)) // 86_400
    size, user_count, day_count = len(rows.words["poi_id"]), len(rows.words["user_id"]), int(days.max(initial=0)) + 1
    visits = (rows["poi_id"].astype(np.int64) * user_count + rows["user_id"]) * day_count + days
    visits.sort()
    pairs = visits[np.diff(visits, prepend=-1) > 0] // day_count  # a place and a user, once for each of their days
    later = pairs[REGULAR_DAYS - 1 :]
    regulars = np.bincount(later[later == pairs[: len(later)]] // user_count, minlength=size)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] // user_count, minlength=size), regulars > 0
