"""Whether a column of names holds people's, which must not be shown to others as the names of places."""

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from nextstop.checkins.findings import Note
from nextstop.checkins.rows import Rows, Words
from nextstop.checkins.stream import SCHEMA
from nextstop.checkins.validation.source_file import Mask, SourceFile, mask

NAMES_LEFT_OUT = Note(
    "columns", "The names go with users, not with places, so they are left out. Give places' with --column name=HEADER."
)
_ROWS_CHECKED = 100_000
_EXPORTED = set(SCHEMA.names) - {"utc_offset_s"}


def drop_names_of_users(sources: list[SourceFile], rows: Rows, words: Words, order: NDArray[np.int64]) -> bool:
    """Empty, in place, the names that go with users, and return whether there were any.

    Files with the headers of an export are judged apart from the others, whose names may be of another kind.
    """
    is_export = [set(source.headers.values()) >= _EXPORTED for source in sources]
    exported, dropped = np.repeat(is_export, [len(source.lines) for source in sources]), False
    words["name"] = pa.concat_arrays([words["name"], pa.nulls(1, pa.large_string())])
    for group in (exported == kind for kind in set(is_export)):
        if _are_of_users(rows[order[group[order]][:_ROWS_CHECKED]], mask(words["name"].is_valid())):
            rows["name"][group], dropped = len(words["name"]) - 1, True
    return dropped


def _are_of_users(rows: Rows, is_name: Mask) -> bool:
    """They are if a user keeps one name from place to place, while a place has several."""
    codes = pd.DataFrame({column: rows[column] for column in ("user_id", "poi_id", "name")})
    named = codes[is_name[rows["name"]]]  # a user who gives no name does not keep one

    def further(key: str, value: str, among: pd.DataFrame = codes) -> int:
        return int((among.groupby(key)[value].nunique() - 1).sum())

    return 10 * further("user_id", "name") < min(further("poi_id", "name"), further("user_id", "poi_id", named))
