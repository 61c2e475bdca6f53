"""The public data sets that come without a header, known by the shape of a row."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_ANY = r".*"
_DEGREES = r"-?\d{1,3}[.,]\d+"


class Layout(NamedTuple):
    title: str
    cells: dict[str, str]  # each header that the file would have, and what its values look like
    catalogue: bool = False

    def fits(self, row: Sequence[str]) -> bool:
        return len(row) == len(self.cells) and all(map(re.fullmatch, self.cells.values(), map(str.strip, row)))


LAYOUTS = (
    Layout(
        "Foursquare TSMC2014",
        {
            "user_id": _ANY,
            "poi_id": _ANY,
            "category_id": _ANY,
            "category": _ANY,
            "latitude": _DEGREES,
            "longitude": _DEGREES,
            "utc_offset": r"[-+]?\d+",
            "timestamp": r"\w{3} \w{3} .*\d{4}",
        },
    ),
    Layout(
        "SNAP (Gowalla, Brightkite)",
        {
            "user_id": _ANY,
            "timestamp": r"\d{4}-\d\d-\d\d[T ].+",
            "latitude": _DEGREES,
            "longitude": _DEGREES,
            "poi_id": _ANY,
        },
    ),
    Layout(
        "Yuan et al. (Foursquare Singapore)",
        {
            "user_id": _ANY,
            "poi_id": _ANY,
            "position": rf"{_DEGREES}, ?{_DEGREES}",
            "timestamp": r"\d\d?:\d\d",
            "day_label": r"\d+",
        },
    ),
    Layout("Gowalla venues", {"poi_id": r"\d+", "name": _ANY, "latitude": _DEGREES, "longitude": _DEGREES}, True),
)
