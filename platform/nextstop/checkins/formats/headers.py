"""Which of a file's columns is which."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache

from nextstop.checkins.validation.rules import quoted
from nextstop.errors import NextstopError

# Compared without case, spaces, punctuation or a unit in brackets. Where a file has several, the first listed wins.
_OF_PLACES = {
    "poi_id": "poiid venueid placeid locationid locid spotid businessid itemid poi venue place location",
    "latitude": "latitude lat poilatitude venuelatitude placelatitude venuelat placelat",
    "longitude": "longitude lon lng long poilongitude venuelongitude placelongitude venuelon venuelng placelon",
    "position": "latlon latlng latlong latitudelongitude",
    "category": "category categoryname venuecategory venuecategoryname poicategory poicategoryname poicatname "
    "placecategory catname cat",
    "name": "poiname venuename placename locationname spotname name",
    "zone": "zone zoneid neighborhood neighbourhood district",
    "private": "private isprivate",
}
_OF_CHECKINS = _OF_PLACES | {
    "user_id": "userid uid user customerid memberid visitorid personid username",
    "timestamp": "timestamp utctimestamp timestamputc utctime timeutc datetime datetimeutc utcdatetime checkintime "
    "checkedinat visittime visitedat localtime localtimestamp unixtime epoch ts time createdat",
    "date": "date checkindate visitdate utcdate dateutc",
    "utc_offset": "utcoffset utcoffsets utcoffsetminutes timezoneoffset tzoffset timezoneoffsetinminutes",
}
_OF_CATALOGUES = _OF_PLACES | {
    "poi_id": _OF_PLACES["poi_id"] + " id",
    "closed": "closed isclosed",
    "opening_hours": "openinghours",
    "suggest": "suggest",
}


class Headers:
    """The columns wanted of check-ins or of a catalogue, and the user's own names for them (`--column`)."""

    def __init__(self, chosen: Mapping[str, str] | None = None, *, catalogue: bool = False) -> None:
        self.catalogue = catalogue
        self.chosen = dict(chosen or {})
        known = list(_OF_CHECKINS | _OF_CATALOGUES)
        for column in self.chosen.keys() - set(known):
            hint = "".join(f" Did you mean {near}?" for near in get_close_matches(column, known, n=1))
            raise NextstopError(f"--column: there is no column {quoted(column)}.{hint} Use one of {', '.join(known)}.")
        usual = _OF_CATALOGUES if catalogue else _OF_CHECKINS
        mine = {column: _key(header) for column, header in self.chosen.items() if column in usual}
        self._spellings = {
            column: ([mine[column]] if column in mine else [])
            + [key for key in keys.split() if key not in mine.values()]
            for column, keys in usual.items()
        }
        self._keys = {key for keys in self._spellings.values() for key in keys}

    def knows(self, header: str) -> bool:
        return _key(header) in self._keys

    def columns_for(self, header: str) -> list[str]:
        return [column for column, keys in self._spellings.items() if _key(header) in keys]

    def choose(self, headers: Sequence[str], where: str) -> dict[str, int]:
        """Return each known column's index among the headers. `where` names the header row in a message."""
        keys = [_key(header) for header in headers]
        found = {}
        for column, spellings in self._spellings.items():
            key = next((key for key in spellings if key in keys), None)
            matches = [index for index, other in enumerate(keys) if other == key]
            matches = [index for index in matches if headers[index].strip() == self.chosen.get(column)] or matches
            if len(matches) > 1:
                both = " and ".join(f"{index + 1} ({quoted(headers[index])})" for index in matches[:2])
                raise NextstopError(f"{where}: columns {both} could both be {column}. Rename or remove one.")
            if matches:
                found[column] = matches[0]
        if "date" in found and "timestamp" not in found:
            found["timestamp"] = found.pop("date")
        needed = ["poi_id"] if self.catalogue else ["user_id", "poi_id", "timestamp"]
        if "latitude" in found or "longitude" in found:
            needed += ["latitude", "longitude"]
        if missing := [column for column in needed if column not in found]:
            raise NextstopError(
                f"{where}: there is no column for {' or '.join(missing)}. "
                f"The columns are {', '.join(map(quoted, headers[:30]))}. "
                f"Add it, rename it, or say which it is with --column {missing[0]}=HEADER."
            )
        return found

    def require_chosen(self, used: set[tuple[str, str]]) -> None:
        """Refuse a `--column` that no file answered to, given every (column, header) that was read."""
        keys = {(column, _key(header)) for column, header in used}
        for column, header in self.chosen.items():
            if (column, _key(header)) not in keys:
                raise NextstopError(f"--column {column}: no file has a column {quoted(header)}. Check its spelling.")


def describe_choice(headers: Mapping[str, str]) -> str | None:
    """Return which headers were taken for which columns, where they have other names."""
    other = [f"{quoted(header)} as {column}" for column, header in headers.items() if _key(header) != _key(column)]
    return f"Reading {', '.join(other)}. To choose another column, give --column NAME=HEADER." if other else None


@lru_cache(maxsize=1024)
def _key(header: str) -> str:
    return re.sub(r"(?<=.)[(\[][^()\[\]]*[)\]]\s*$|[\W_]", "", header.casefold()) or header
