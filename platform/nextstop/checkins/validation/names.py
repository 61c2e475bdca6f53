"""Whether a column of names holds people's, which must not be shown to others as the names of places."""

import numpy as np
import pandas as pd

from nextstop.checkins.rows import Rows
from nextstop.checkins.stream import SCHEMA
from nextstop.checkins.validation.source_file import SourceFile

_LEFT_OUT = "The names go with users, not with places, so they are left out. Give places' with --column name=HEADER."
_ROWS_CHECKED = 100_000
_EXPORTED = set(SCHEMA.names) - {"utc_offset_s"}


def drop_names_of_users(sources: list[SourceFile], rows: Rows, order: np.ndarray) -> None:
    """Empty, in place, the names that go with users.

    Files with the headers of an export are judged apart from the others, whose names may be of another kind.
    """
    is_export = np.array([set(source.headers.values()) >= _EXPORTED for source in sources])
    for members in (is_export == kind for kind in set(is_export)):
        group = np.repeat(members, [len(source.good) for source in sources])
        if _are_of_users(pd.DataFrame(rows.take(order[group[order]][:_ROWS_CHECKED]).columns)):
            rows["name"][group] = -1
            for member in np.flatnonzero(members):
                sources[member].note("columns", _LEFT_OUT)


def _are_of_users(codes: pd.DataFrame) -> bool:
    """They are if a user keeps one name from place to place, while a place has several."""

    def further(key: str, value: str, among: pd.DataFrame = codes) -> int:
        return int((among.groupby(key)[value].nunique() - 1).sum())

    named = codes[codes["name"] >= 0]  # a user who gives no name does not keep one
    return 10 * further("user_id", "name") < min(further("poi_id", "name"), further("user_id", "poi_id", named))
