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
    "north_south": "ns northsouth latdir latitudedirection latituderef gpslatituderef lathemisphere",
    "east_west": "ew eastwest londir longitudedirection longituderef gpslongituderef lonhemisphere",
    "position": "latlon latlng latlong latitudelongitude lonlat lnglat coordinates geometry geom wkt position",
    "category": "category categoryname venuecategory venuecategoryname poicategory poicategoryname poicatname "
    "placecategory catname cat categories venuecategories placecategories spotcategories "
    "categorytitle categorylabel categoryprimary categoriesprimary",
    "name": "poiname venuename placename locationname spotname name",
    "zone": "zone zoneid neighborhood neighbourhood district",
    "private": "private isprivate venueprivate placeprivate",
}
_OF_CHECKINS = _OF_PLACES | {
    "user_id": "userid uid user customerid memberid visitorid personid username entityid",
    "timestamp": "timestamp utctimestamp timestamputc utctime timeutc datetime datetimeutc utcdatetime checkintime "
    "checkedinat visittime visitedat localtime localtimestamp unixtime epoch ts time startedat eventtime createdat",
    "date": "date checkindate visitdate utcdate dateutc",
    "day_label": "undatedday",
    "utc_offset": "utcoffset utcoffsets utcoffsetminutes timezoneoffset tzoffset timezoneoffsetinminutes",
    "timezone": "timezone tz timezonename timezoneid tzname tzid",
}
_OF_CATALOGUES = _OF_PLACES | {
    "poi_id": _OF_PLACES["poi_id"] + " id geoid",
    "closed": "closed isclosed",
    "open": "isopen",
    "opening_hours": "openinghours",
    "suggest": "suggest",
}
_OF_TESTS = {"scored": "scored"}
_WRAPPERS = re.compile(
    r"(?<![^.])(properties|data|payload|fields|_source|location|geo|geometry|position|coordinates)\.|\.\$\w+"
)
_OF_TIME = re.compile(r"time(?! ?zone)|date\b|stamp|clock|\b(when|ts|at)$")  # these two in a header's words
_NOT_OF_THE_VISIT = re.compile(
    r"\b(update|modif|insert|load|upload|ingest|import|export|sync|receiv|process|delet|server|offset|birth|sign|regist"
    r"|out$|checkout|end|finish|depart|leave|left|last|duration|wait|dwell|opening|hour|week|month|bucket)"
    r"|^(user|customer|account|venue|place) created|^created ?at$"
)


class Headers:
    """The columns wanted of check-ins or of a catalogue, and the user's own names for them (`--column`, `--header`)."""

    def __init__(
        self, chosen: Mapping[str, str | None], given: Sequence[str], *, catalogue: bool = False, scored: bool = False
    ) -> None:
        self.catalogue, self.chosen = catalogue, {column: header or "" for column, header in chosen.items()}
        known = list(_OF_CHECKINS | _OF_CATALOGUES | _OF_TESTS)
        if unknown := self.chosen.keys() - set(known):
            column = min(unknown)
            hint = "".join(f" Did you mean {near}?" for near in get_close_matches(column, known, n=1))
            raise NextstopError(f"--column: there is no column {quoted(column)}.{hint} Use one of {', '.join(known)}.")
        usual = _OF_CATALOGUES if catalogue else _OF_CHECKINS | _OF_TESTS if scored else _OF_CHECKINS
        mine = {column: key_of(header) for column, header in self.chosen.items() if column in usual}
        self._spellings = {
            column: [key for key in [mine.get(column), *(k for k in keys.split() if k not in mine.values())] if key]
            for column, keys in usual.items()
            if mine.get(column) != ""
        }
        self._keys = {key for keys in self._spellings.values() for key in keys}
        self.given = [header.strip() for header in given]
        if catalogue and not set(_OF_CHECKINS["user_id"].split()).isdisjoint(map(key_of, given)):
            self.given = []

    def knows(self, header: str) -> bool:
        return not self._keys.isdisjoint(_keys_of(header))

    def path_within(self, column: str, header: str) -> str:
        """Return the rest of a chosen path that leads into that header's values, such as `.0.name`."""
        path = re.sub(r"\[(\d+)\]", r".\1", self.chosen.get(column, ""))
        return path.removeprefix(header) if path.startswith(f"{header}.") and header else ""

    def choose(self, headers: Sequence[str], own: int, where: str) -> dict[str, int]:
        """Return each known column's index among the headers, of which the file's `own` come first and win.

        Columns that may hold the visit's time as well are `rival 0` and so on. `where` names the header in a message.
        """
        found = {}
        for column, spellings in self._spellings.items():
            ranks = [(self._rank(column, spellings, header), index) for index, header in enumerate(headers)]
            best = sorted((index >= own, rank, index) for rank, index in ranks if rank)[:2]
            if len(best) == 2 and best[0][:2] == best[1][:2]:
                both = " and ".join(f"{index + 1} ({quoted(headers[index])})" for *_, index in best)
                raise NextstopError(f"{where}: columns {both} could both be {column}. Rename or remove one.")
            if best:
                found[column] = best[0][2]
        for column, other in (("timestamp", "date"), ("latitude", "position"), ("longitude", "position")):
            if found.get(column, -1) >= own > found.get(other, own):  # a folder's, beside the file's own
                del found[column]
        if "date" in found and "timestamp" not in found:
            found["timestamp"] = found.pop("date")
        needed = ["poi_id"] if self.catalogue else ["user_id", "poi_id", "timestamp"]
        if "latitude" in found or "longitude" in found:
            needed += ["latitude", "longitude"]
            found.pop("position", None)
        if missing := [column for column in needed if column not in found]:
            raise NextstopError(
                f"{where}: there is no column for {' or '.join(missing)}. "
                f"The columns are {', '.join(map(quoted, headers[:30]))}. "
                f"Add it, rename it, or say which it is with --column {missing[0]}=HEADER."
            )
        if self.catalogue or "timestamp" in self.chosen:
            return found
        words = {index: _words(header) for index, header in enumerate(headers[:own]) if index != found["timestamp"]}
        rivals = [
            index for index, said in words.items() if _OF_TIME.search(said) and not _NOT_OF_THE_VISIT.search(said)
        ]
        return found | {f"rival {index}": index for index in rivals}

    def _rank(self, column: str, spellings: list[str], header: str) -> tuple[int, ...]:
        """Return how well a header names a column, the lower the better, or nothing if it does not."""
        if header == self.chosen.get(column) or self.path_within(column, header):
            return -1, -len(header)
        keys = enumerate(_keys_of(header))
        return min(
            ((step, spellings.index(key), header.count(".")) for step, key in keys if key in spellings), default=()
        )

    def require_chosen(self, used: set[tuple[str, str]]) -> None:
        """Refuse a `--column` that no file answered to, given every (column, header) that was read."""
        keys = {(column, key) for column, header in used for key in _keys_of(header)}
        for column, header in self.chosen.items():
            if header and (column, key_of(re.sub(r"\[(\d+)\]", r".\1", header))) not in keys:
                raise NextstopError(f"--column {column}: no file has a column {quoted(header)}. Check its spelling.")


def names_the_time(header: str) -> bool:
    """Return whether a header is one of the usual ones for the time of a visit."""
    return key_of(header) in f"{_OF_CHECKINS['timestamp']} {_OF_CHECKINS['date']}".split()


@lru_cache(maxsize=1 << 14)
def key_of(header: str) -> str:
    return re.sub(r"(?<=.)[(\[][^()\[\]]*[)\]]\s*$|[\W_]", "", header[:200].casefold()) or header


def _words(header: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", header[:200]).strip().lower()


def _keys_of(header: str) -> tuple[str, str]:
    """`venue.location.lat` is also `venue.lat`, and MongoDB's `time.$date` is `time`."""
    return key_of(header), key_of(_WRAPPERS.sub("", header))
