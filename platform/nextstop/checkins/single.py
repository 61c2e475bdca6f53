"""One live check-in, held to the same rules as a row of a file."""

import math
import time
import unicodedata
from datetime import datetime
from numbers import Integral
from typing import Any

from nextstop.checkins import rules
from nextstop.checkins.local_time import parse_moment
from nextstop.checkins.records import Checkin, Place
from nextstop.checkins.rules import Cause
from nextstop.errors import NextstopError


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
    if place.latitude is None:
        raise NextstopError(f"The place {rules.quoted(poi_id)} has no position. Give its latitude and longitude.")
    time_s, utc_offset_s = parse_moment(timestamp, place.latitude, place.longitude)
    if time_s < rules.EARLIEST_S:
        raise _refusal("timestamp", timestamp, Cause.TOO_EARLY, "Give the real time.")
    if time_s > time.time() + rules.MAX_AHEAD_S:
        raise _refusal("timestamp", timestamp, Cause.FUTURE, "Check the clock that recorded it, and its UTC offset.")
    return Checkin(user, place, time_s, utc_offset_s)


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
) -> Place:
    """Validate what is said about one place. It may lack a position."""
    latitude, longitude = make_position(latitude, longitude)
    return Place(
        make_id("poi_id", poi_id),
        latitude,
        longitude,
        _text("category", category),
        _text("name", name),
        _text("zone", zone),
        _flag("private", private),
        _flag("closed", closed),
    )


def make_id(column: str, value: object) -> str:
    """An id as the reader would give it: text, without the spaces around it."""
    if isinstance(value, str):
        text = _unicode(column, value).strip()
    elif isinstance(value, Integral) and not isinstance(value, bool):
        text = str(value)
    elif isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        text = str(int(value))
    else:
        raise _refusal(column, value, Cause.NO_ID if value is None else Cause.INEXACT_ID)
    if not 0 < len(text) <= rules.MAX_ID_CHARS:
        raise _refusal(column, value, Cause.LONG_ID if text else Cause.NO_ID)
    return text


def make_position(latitude: float | None, longitude: float | None) -> tuple[float, float] | tuple[None, None]:
    """A position on Earth other than 0,0, or none at all."""
    if latitude is None and longitude is None:
        return None, None
    if latitude is None or longitude is None:
        raise _refusal("position", f"{latitude},{longitude}", Cause.HALF_POSITION)
    position = (
        _degrees("latitude", latitude, 90, Cause.LATITUDE),
        _degrees("longitude", longitude, 180, Cause.LONGITUDE),
    )
    if position == (0, 0):
        raise _refusal("position", "0,0", Cause.NULL_ISLAND)
    return position


def _degrees(column: str, value: Any, limit: int, beyond: Cause) -> float:
    try:
        degrees = float(value)
    except (TypeError, ValueError, OverflowError):
        degrees = math.nan
    if isinstance(value, bool) or math.isnan(degrees):
        raise _refusal(column, value, Cause.NOT_A_NUMBER)
    if abs(degrees) > limit:
        raise _refusal(column, value, beyond)
    return degrees


def _text(column: str, value: object) -> str | None:
    if value is None:
        return None
    text = unicodedata.normalize("NFC", _unicode(column, str(value)).strip())
    if len(text) > rules.MAX_TEXT_CHARS:
        raise _refusal(column, value, Cause.LONG_TEXT)
    return None if text in rules.EMPTY_MARKS else text


def _flag(column: str, value: object) -> bool | None:
    if value is None or (text := str(value).strip()) in rules.EMPTY_MARKS:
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


def _refusal(column: str, value: object, cause: Cause, remedy: str | None = None) -> NextstopError:
    return NextstopError(f"{column} is {rules.quoted(value)}: {cause.reason}. {remedy or cause.remedy}")
