"""Whether a column of names holds people's, which must not be shown to others as the names of places."""

import pandas as pd

from nextstop.checkins.findings import Note
from nextstop.checkins.rows import Rows

NAMES_LEFT_OUT = Note(
    "columns", "The names go with users, not with places, so they are left out. Give places' with --column name=HEADER."
)


def are_of_users(rows: Rows) -> bool:
    """They are if a user keeps one name from place to place, while a place has several."""
    codes = pd.DataFrame({column: rows[column] for column in ("user_id", "poi_id", "name")})

    def further(key: str, value: str) -> int:
        return int((codes.groupby(key)[value].nunique() - 1).sum())

    return 10 * further("user_id", "name") < min(further("poi_id", "name"), further("user_id", "poi_id"))
