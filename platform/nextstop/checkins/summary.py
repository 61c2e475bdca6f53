"""What a set of check-ins holds, in a few numbers."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from nextstop.checkins.privacy import PrivacyConfig
from nextstop.checkins.records import Place
from nextstop.checkins.stream import Checkins

_TOP_CATEGORIES = 10


@dataclass(frozen=True)
class Summary:
    """The keys of `inspect --json`. Places and categories are those with a check-in."""

    rows: int
    checkins: int
    duplicates: int
    rejected: int
    users: int
    places: int
    private_places: int
    categories: int
    first: str  # ISO 8601, UTC
    last: str
    by_hour: list[int]  # local time
    top_categories: dict[str, int]  # check-ins at places of that category


def summarise(checkins: Checkins, privacy: PrivacyConfig | None = None) -> Summary:
    """Count as the graph would after the last check-in. There must be one."""
    privacy = privacy or PrivacyConfig()
    table = checkins.table
    visited = table.group_by("poi_id", use_threads=False).aggregate(
        [("category", "first"), ("private", "max"), ("user_id", "count_distinct"), ([], "count_all")]
    )
    catalogue = {place.poi_id: place for place in checkins.catalogue}
    categories: Counter[str] = Counter()
    private_places = 0
    for poi_id, category, private, visitors, visits in zip(*visited.to_pydict().values(), strict=True):
        listed = catalogue.get(poi_id, Place(poi_id))
        category = listed.category or category
        stated = privacy.stated(
            Place(poi_id, category=category, private=private if listed.private is None else listed.private)
        )
        private_places += visitors < privacy.min_visitors if stated is None else stated
        if category is not None:
            categories[category] += visits

    hours = (checkins.times_s + table["utc_offset_s"].to_numpy()) // 3600 % 24
    return Summary(
        rows=checkins.findings.rows,
        checkins=len(checkins),
        duplicates=checkins.findings.duplicates,
        rejected=len(checkins.findings.rejected),
        users=len(table["user_id"].unique()),
        places=visited.num_rows,
        private_places=private_places,
        categories=len(categories),
        first=_iso(table["timestamp"][0]),
        last=_iso(table["timestamp"][-1]),
        by_hour=np.bincount(hours.astype(np.int64), minlength=24).tolist(),
        top_categories=dict(sorted(categories.items(), key=lambda item: (-item[1], item[0]))[:_TOP_CATEGORIES]),
    )


def _iso(timestamp: pa.TimestampScalar) -> str:
    return timestamp.as_py().isoformat().replace("+00:00", "Z")
