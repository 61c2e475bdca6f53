"""Files and tables in, validated check-ins in stream order out."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.formats.files import Data
from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.reading import Reading
from nextstop.checkins.spill import release_memory, stored_table
from nextstop.checkins.stream import SCHEMA, Checkins
from nextstop.checkins.validation.rules import MAX_REJECTED_SHARE


def read_checkins(
    data: Data,
    *,
    places: Data | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
    columns: Mapping[str, str | None] | None = None,
    header: str | Sequence[str] | None = None,
    encoding: str | None = None,
    max_rejected: float = MAX_REJECTED_SHARE,
    privacy: PrivacyConfig | None = None,
) -> Checkins:
    """Read check-ins from files, folders of parts, or pandas or Arrow tables.

    Args:
        data: One of those, or a list of them. Files are CSV, TSV, JSON, Parquet or .xlsx, compressed or not.
        places: A catalogue, in the same forms: `poi_id` and any of the place columns.
        timezone: The zone of times that name none, such as "UTC". By default they are local time at the place.
        date_order: "dmy", "mdy" or "ymd", for dates such as 03/04/2012.
        columns: Your own headers or dotted paths, such as `{"user_id": "member.id"}`. An empty one ignores a column.
        header: The names of the columns of a file that has none, as a list or with commas.
        encoding: The code page of text files that are not Unicode, such as "cp1251". By default it is cp1252.
        max_rejected: The share of a file's rows that may be bad. More raises `NextstopError`.
        privacy: What makes a place private. A row that is far from the private place that it names is bad.

    Bad rows are left out. The result's `findings` list them, with what was assumed and the columns that were not used.
    """
    reading = Reading(timezone, date_order, columns, header, encoding, max_rejected)
    rows, order, catalogue, findings = reading.read(data, places, privacy or PrivacyConfig())
    table = stored_table(rows.as_batches(order), SCHEMA)
    del rows, order
    release_memory()
    return Checkins(table, catalogue, findings)


class Splits(NamedTuple):
    checkins: Checkins  # the data, and then each test file
    trained_on: int  # how many are the data's
    scored: NDArray[np.bool_]  # those of the last test file whose `scored` is true, or all if it has no such column


def read_splits(
    data: Data, tests: Sequence[Data], places: Data | None, privacy: PrivacyConfig, **options: Any
) -> Splits:
    """Read the files of a published split as one stream. Rows that are far from a private place stay."""
    rows, order, catalogue, findings = Reading(tests=tests, **options).read(data, places, privacy)
    order = order[np.argsort(rows["split"][order], kind="stable")]
    split, is_marked = rows["split"][order], rows["scored"][order] > 0
    checkins = Checkins(stored_table(rows.as_batches(order), SCHEMA), catalogue, findings)
    return Splits(checkins, int((split == 0).sum()), is_marked & (split == len(tests)))
