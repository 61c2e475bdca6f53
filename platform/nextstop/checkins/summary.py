"""What a set of check-ins holds, in a few numbers."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.places.visitors import judge_places
from nextstop.checkins.reading import CheckedRows
from nextstop.checkins.records import category_key
from nextstop.checkins.rows import Rows
from nextstop.checkins.times.local_time import zone_name

_LISTED = 10
_COUNTED = "user_id", "poi_id", "timestamp", "utc_offset_s", "latitude", "longitude", "category", "private"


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
    top_areas: list[dict[str, Any]]  # by time zone: its places, and their bounds to a tenth of a degree
    unused_columns: list[str]


def summarise(checked: CheckedRows, privacy: PrivacyConfig) -> Summary:
    """Count as the graph would after the last check-in. It uses up the rows, so that they are never held twice."""
    rows, order, catalogue, findings = checked
    rows.columns = {name: rows.columns.pop(name)[order] for name in _COUNTED}
    categories, is_private = judge_places(rows, catalogue, privacy)
    uses = np.bincount(rows["category"] + 1, minlength=len(rows.words["category"]) + 1)[1:]
    by_rising_use = rows.said("category", np.argsort(uses)).to_pylist()
    spellings = {category_key(name): name for name in by_rising_use}  # so the commonest wins
    at_places = np.bincount(rows["poi_id"], minlength=len(categories))
    visits: Counter[str] = Counter()
    for category, count in zip(categories, at_places.tolist(), strict=True):
        if category is not None and count:
            visits[spellings.setdefault(category_key(category), category)] += count
    local_s = rows["timestamp"] // 1_000_000 + rows["utc_offset_s"].astype(np.int32)
    return Summary(
        rows=findings.rows,
        checkins=len(order),
        duplicates=findings.duplicates,
        rejected=len(findings.rejected),
        users=int(np.count_nonzero(np.bincount(rows["user_id"]))),
        places=int(np.count_nonzero(at_places)),
        private_places=int(is_private[at_places > 0].sum()),
        categories=len(visits),
        first=_iso(rows["timestamp"][0]),
        last=_iso(rows["timestamp"][-1]),
        by_hour=np.bincount(local_s // 3600 % 24, minlength=24).tolist(),
        top_categories=dict(sorted(visits.items(), key=lambda item: (-item[1], item[0]))[:_LISTED]),
        top_areas=_areas(rows.take(rows.first_at_each_place(np.arange(len(order)))[at_places > 0])),
        unused_columns=list(findings.unused_columns),
    )


def _areas(firsts: Rows) -> list[dict[str, Any]]:
    places = pd.DataFrame({"y": firsts["latitude"], "x": firsts["longitude"]})
    places = places.round(1).assign(time_zone=list(map(zone_name, places["y"], places["x"])))
    bounds = {"south": ("y", "min"), "north": ("y", "max"), "west": ("x", "min"), "east": ("x", "max")}
    areas = places.groupby("time_zone", as_index=False).agg(places=("y", "size"), **bounds)
    return areas.nlargest(_LISTED, "places").to_dict("records")


def _iso(time_us: int) -> str:
    return f"{(datetime(1970, 1, 1) + timedelta(microseconds=int(time_us))).isoformat()}Z"
