"""The public data sets that come without a header, known by the shape of a row."""

from typing import NamedTuple

_ANY, _DEGREES, _MINUTES, _UTC = r"[^\t]*", r"-?\d{1,3}[.,]\d+", r"[-+]?\d+", r"\w{3} \w{3} [^\t]*\d{4}"


class FileLayout(NamedTuple):
    title: str
    headers: list[str]
    shape: str  # of a row whose cells are joined by tabs
    catalogue: bool


def _layout(title: str, **cells: str) -> FileLayout:
    return FileLayout(title, list(cells), "\t".join(cells.values()), "user_id" not in cells)


_IDS, _POSITION = {"user_id": _ANY, "poi_id": _ANY}, {"latitude": _DEGREES, "longitude": _DEGREES}
_KIND = {"category_id": _ANY, "category": _ANY}
LAYOUTS = (
    _layout("Foursquare TSMC2014", **_IDS, **_KIND, **_POSITION, utc_offset=_MINUTES, timestamp=_UTC),
    _layout("Foursquare global", **_IDS, timestamp=_UTC, utc_offset=_MINUTES),
    _layout("Foursquare global venues", poi_id=_ANY, **_POSITION, category=_ANY, country="[A-Z]{2}"),
    _layout("SNAP (Gowalla, Brightkite)", user_id=_ANY, timestamp=r"\d{4}-\d\d-\d\d[T ].+", **_POSITION, poi_id=_ANY),
    _layout("Gowalla venues", poi_id=r"\d+", name=_ANY, **_POSITION),
    _layout("Foursquare Singapore", **_IDS, lat_lon=f"{_DEGREES}, ?{_DEGREES}", time=r"\d\d?:\d\d", undated_day=r"\d+"),
)
