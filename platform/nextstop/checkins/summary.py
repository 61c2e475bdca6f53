"""What a set of check-ins holds, in a few numbers."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.places.visitors import judge_places
from nextstop.checkins.records import category_key
from nextstop.checkins.rows import Rows
from nextstop.checkins.stream import Checkins
from nextstop.checkins.times.local_time import zone_name

_LISTED = 10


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


def summarise(checkins: Checkins, privacy: PrivacyConfig | None = None) -> Summary:
    """Count as the graph would after the last check-in. There must be one."""
    rows = Rows.of(checkins.table.drop_columns(["name", "zone"]))
    categories, is_private = judge_places(rows, checkins.catalogue, privacy or PrivacyConfig())
    uses = np.bincount(rows["category"] + 1, minlength=len(rows.words["category"]) + 1)[1:]
    spellings = {
        category_key(name): name for name in rows.said("category", np.argsort(uses)).to_pylist()
    }  # the commonest
    visits: Counter[str] = Counter()
    for category, count in zip(categories, np.bincount(rows["poi_id"]).tolist(), strict=True):
        if category is not None:
            visits[spellings.setdefault(category_key(category), category)] += count
    local_s = rows["timestamp"] // 1_000_000 + rows["utc_offset_s"]
    return Summary(
        rows=checkins.findings.rows,
        checkins=len(checkins),
        duplicates=checkins.findings.duplicates,
        rejected=len(checkins.findings.rejected),
        users=len(rows.words["user_id"]),
        places=len(categories),
        private_places=int(is_private.sum()),
        categories=len(visits),
        first=_iso(checkins.table["timestamp"][0]),
        last=_iso(checkins.table["timestamp"][-1]),
        by_hour=np.bincount(local_s // 3600 % 24, minlength=24).tolist(),
        top_categories=dict(sorted(visits.items(), key=lambda item: (-item[1], item[0]))[:_LISTED]),
        top_areas=_areas(rows.take(rows.first_at_each_place(np.arange(len(checkins))))),
        unused_columns=list(checkins.findings.unused_columns),
    )


def _areas(firsts: Rows) -> list[dict[str, Any]]:
    places = pd.DataFrame({"y": firsts["latitude"], "x": firsts["longitude"]})
    places = places.round(1).assign(time_zone=list(map(zone_name, places["y"], places["x"])))
    bounds = {"south": ("y", "min"), "north": ("y", "max"), "west": ("x", "min"), "east": ("x", "max")}
    areas = places.groupby("time_zone", as_index=False).agg(places=("y", "size"), **bounds)
    return areas.nlargest(_LISTED, "places").to_dict("records")


def _iso(timestamp: pa.TimestampScalar) -> str:
    return timestamp.as_py().isoformat().replace("+00:00", "Z")
