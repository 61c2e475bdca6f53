"""What a set of check-ins holds, in a few numbers."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.places.visitors import count_visitors
from nextstop.checkins.records import Place, category_key
from nextstop.checkins.spill import release_memory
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
    (users, user_ids), (places, poi_ids), (kinds, names) = (
        _encoded(table[column]) for column in ("user_id", "poi_id", "category")
    )
    coded = pa.table({"place": places, "category": kinds, "private": table["private"]})
    visited = coded.group_by("place", use_threads=False).aggregate(
        [("category", "first"), ("private", "max"), ([], "count_all")]
    )
    local_s = checkins.times_s + table["utc_offset_s"].to_numpy()
    counts = count_visitors(places.to_numpy(), users.to_numpy(), local_s, len(poi_ids))
    catalogue = {place.poi_id: place for place in checkins.catalogue}
    is_private = cache(privacy.is_private)
    by_use = names.take(np.argsort(np.bincount(kinds.drop_null(), minlength=len(names)))).to_pylist()
    spellings = {category_key(name): name for name in by_use}  # the commonest of each
    categories: Counter[str] = Counter()
    private_places, unlisted = 0, Place("")
    columns = poi_ids.take(visited["place"]), names.take(visited["category_first"]), *visited.columns[2:]
    for visitors, has_regular, poi_id, category, private, visits in zip(
        *(count[visited["place"]].tolist() for count in counts),
        *(column.to_pylist() for column in columns),
        strict=True,
    ):
        listed = catalogue.get(poi_id, unlisted)
        category = listed.category or category
        place = Place("", category=category, private=private if listed.private is None else listed.private)
        private_places += is_private(place, visitors, has_regular)
        if category is not None:
            categories[spellings.setdefault(category_key(category), category)] += visits

    hours = local_s // 3600 % 24
    return Summary(
        rows=checkins.findings.rows,
        checkins=len(checkins),
        duplicates=checkins.findings.duplicates,
        rejected=len(checkins.findings.rejected),
        users=len(user_ids),
        places=visited.num_rows,
        private_places=private_places,
        categories=len(categories),
        first=_iso(table["timestamp"][0]),
        last=_iso(table["timestamp"][-1]),
        by_hour=np.bincount(hours.astype(np.int64), minlength=24).tolist(),
        top_categories=dict(sorted(categories.items(), key=lambda item: (-item[1], item[0]))[:_TOP_CATEGORIES]),
    )


def _encoded(column: pa.ChunkedArray) -> tuple[pa.Array, pa.Array]:
    """A code for each row, and the text of each code."""
    encoded = column.dictionary_encode().combine_chunks()
    release_memory()
    return encoded.indices, encoded.dictionary


def _iso(timestamp: pa.TimestampScalar) -> str:
    return timestamp.as_py().isoformat().replace("+00:00", "Z")
