"""One live check-in, held to the same rules as a row of a file."""

import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from numbers import Integral

import numpy as np

from nextstop.checkins.places.opening_hours import EXAMPLE, is_readable
from nextstop.checkins.records import Checkin, Place, microseconds, unwrapped_category
from nextstop.checkins.times.local_time import parse_moment
from nextstop.checkins.validation import rules
from nextstop.checkins.validation.rules import Cause
from nextstop.errors import NextstopError

_NUMBER = re.compile(rules.NUMBER)
_NUMBER_SIGNS = str.maketrans(rules.NUMBER_SIGNS)
_LIVE_REMEDIES = {
    Cause.TOO_EARLY: "Give the real time.",
    Cause.FUTURE: "Check the clock that recorded it, and its UTC offset.",
}


def make_checkin(
    user_id: str | int,
    poi_id: str | int,
    timestamp: str | datetime | float,
    *,
    latitude: float | None = None,
    longitude: float | None = None,
    category: str | None = None,
    name: str | None = None,
    zone: str | None = None,
    private: bool | None = None,
) -> Checkin:
    """Validate one check-in. For a known place, the caller passes the position that it has."""
    user = make_id("user_id", user_id)
    place = make_place(
        poi_id, latitude=latitude, longitude=longitude, category=category, name=name, zone=zone, private=private
    )
    return checkin_at(user, place, timestamp)


def checkin_at(user: str, place: Place, timestamp: str | datetime | float) -> Checkin:
    """Validate the rest of a check-in whose user's id and place have passed. Its time is to the microsecond."""
    # Not in `make_id`: a user or a place that has such an id already must still be found, corrected and erased.
    if "\r" in user or "\r" in place.poi_id:
        raise _refusal(*(("user_id", user) if "\r" in user else ("poi_id", place.poi_id)), Cause.CARRIAGE_RETURN)
    if user in rules.NO_IDS or place.poi_id in rules.NO_IDS:
        raise _refusal(*(("user_id", user) if user in rules.NO_IDS else ("poi_id", place.poi_id)), Cause.NO_ID)
    if place.latitude is None:
        raise NextstopError(f"The place {rules.quoted(place.poi_id)} has no position. Give its latitude and longitude.")
    time_s, utc_offset_s = parse_moment(timestamp, place.latitude, place.longitude)
    for cause, holds in rules.time_faults(time_s):
        if holds:
            raise _refusal("timestamp", timestamp, cause)
    return tuple.__new__(Checkin, (user, place, microseconds(time_s) / 1e6, utc_offset_s))  # spares a Python call


def exportable(checkin: Checkin) -> Checkin:
    """Return a stored check-in as a file can hold it, at the same instant.

    Earlier releases stored offsets that no clock has. Those become UTC, which is read as local time at the place.

    >>> exportable(Checkin("u", Place("p"), 1333476000.0, 20 * 3600)).local_time.isoformat()
    '2012-04-03T18:00:00+00:00'
    """
    return checkin if rules.is_offset(checkin.utc_offset_s) else checkin._replace(utc_offset_s=0)


def make_place(
    poi_id: str | int,
    *,
    latitude: float | None = None,
    longitude: float | None = None,
    category: str | None = None,
    name: str | None = None,
    zone: str | None = None,
    private: bool | None = None,
    closed: bool | None = None,
    opening_hours: str | None = None,
    suggest: bool | None = None,
) -> Place:
    """Validate what is said about one place. It may lack a position."""
    latitude, longitude = make_position(latitude, longitude)
    columns = (
        make_id("poi_id", poi_id),
        latitude,
        longitude,
        _text("category", category),
        _text("name", name),
        _text("zone", zone),
        _flag("private", private),
        _flag("closed", closed),
        None if opening_hours is None else _hours(opening_hours),
        _flag("suggest", suggest),
    )
    return tuple.__new__(Place, columns)


def make_id(column: str, value: object) -> str:
    """Return an id as the reader would give it: text, without the spaces around it."""
    if isinstance(value, str):
        text = (value if value.isascii() else _unicode(column, value)).strip()
    elif isinstance(value, Integral) and not isinstance(value, bool):
        text = str(value)
    elif isinstance(value, float | np.floating) and rules.is_exact_id(value):
        text = str(int(value))
    else:
        raise _refusal(column, value, Cause.NO_ID if value is None else Cause.INEXACT_ID)
    if not 0 < len(text) <= rules.MAX_ID_CHARS:
        raise _refusal(column, value, Cause.LONG_ID if text else Cause.NO_ID)
    return text


def make_list(option: str, values: object) -> list[object]:
    """Return an option that takes none, one or several values as a list."""
    is_many = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    listed = [] if values is None else list(values) if is_many else [values]  # type: ignore[call-overload]
    if len(listed) > rules.MAX_LISTED:
        raise NextstopError(f"`{option}` takes up to {rules.MAX_LISTED:,} values, not {len(listed):,}.")
    return listed


def make_ids(option: str, values: object) -> list[str]:
    return [make_id(option, each) for each in make_list(option, values)]


def make_position(latitude: float | None, longitude: float | None) -> tuple[float, float] | tuple[None, None]:
    """Return a position on Earth other than 0,0, or none at all."""
    if latitude is None and longitude is None:
        return None, None
    if latitude is None or longitude is None:
        raise _refusal("position", f"{latitude},{longitude}", Cause.HALF_POSITION)
    position = _degrees("latitude", latitude), _degrees("longitude", longitude)
    if rules.is_null_island(*position):
        raise _refusal("position", "0,0", Cause.NULL_ISLAND)
    return position


def _degrees(column: str, value: object) -> float:
    if isinstance(value, (float, np.floating)):
        degrees = float(value)
    else:
        text = str(value).strip().rstrip("°").translate(_NUMBER_SIGNS)
        degrees = float(text) if _NUMBER.fullmatch(text) else math.nan
    if math.isnan(degrees):
        raise _refusal(column, value, Cause.NOT_A_NUMBER)
    limit, beyond = rules.DEGREES[column]
    if abs(degrees) > limit:
        raise _refusal(column, value, beyond)
    return degrees


def _text(column: str, value: object) -> str | None:
    if value is None:
        return None
    text = (value if isinstance(value, str) else rules.as_text(value).removeprefix("<NA>")).strip()  # pandas' null
    if text.isprintable():
        text = unicodedata.normalize("NFC", text)
    else:  # Arrow may know accents that Python does not, and CSV reads every line end as a line feed
        import pyarrow.compute as pc

        text = pc.utf8_normalize(re.sub("\r\n?", "\n", _unicode(column, text)), "NFC").as_py()
    text = unwrapped_category(text) if column == "category" and text.startswith(("[", "{")) else text
    if len(text) > rules.MAX_TEXT_CHARS:
        raise _refusal(column, value, Cause.LONG_TEXT)
    return None if text in rules.EMPTY_MARKS else text


def _hours(value: object) -> str:
    """Empty hours take back those that were given before."""
    if (hours := _text("opening_hours", value)) and not is_readable(hours):
        raise NextstopError(
            f"opening_hours is {rules.quoted(value)}: that is not OpenStreetMap's syntax. Write it as in {EXAMPLE!r}."
        )
    return hours or ""


def _flag(column: str, value: object) -> bool | None:
    if value is None or isinstance(value, bool):
        return value
    if (text := _text(column, value)) is None:
        return None
    if text.lower() not in rules.FLAGS:
        raise _refusal(column, value, Cause.NOT_A_FLAG)
    return rules.FLAGS[text.lower()]


def _unicode(column: str, text: str) -> str:
    try:
        text.encode()  # JSON can spell half of a surrogate pair, which no file or database can hold
    except UnicodeEncodeError:
        raise _refusal(column, text, Cause.NOT_TEXT) from None
    return text


def _refusal(column: str, value: object, cause: Cause) -> NextstopError:
    remedy = _LIVE_REMEDIES.get(cause, cause.remedy)
    return NextstopError(f"{column} is {rules.quoted(value)}: {cause.reason}. {remedy}")
