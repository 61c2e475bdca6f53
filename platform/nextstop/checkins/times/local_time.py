"""The instant and the local time of one value. `clocks` applies the same rules to whole columns."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache, lru_cache
from numbers import Real
from zoneinfo import ZoneInfo

from tzfpy import get_tz

from nextstop.checkins.validation.rules import MAX_OFFSET_S, Cause, is_offset, quoted
from nextstop.errors import NextstopError

# An epoch number's size gives its unit: 1e11 is the year 5138 in seconds, and 1973 in milliseconds.
EPOCH_UNITS = ((1e11, 1), (1e14, 10**3), (1e17, 10**6), (float("inf"), 10**9))  # (at most, ticks per second)
_EPOCH = re.compile(r"-?[0-9]+(\.[0-9]*)?")
_RUN_TOGETHER = re.compile(r"(19|20)[0-9]{6}([0-9]{4}|[0-9]{6})?")  # 201204031400 is not milliseconds in 1976
# Python would read a date and an offset as a time of day, and take +05:75 or a fraction of a second for an offset.
_NOT_ISO = re.compile(r".{4}-..-..[^T _]|.{11}[^-+]*+[-+]..(?::?[6-9]|:..:(?:[6-9]|...))")
_FINE_SECONDS = re.compile(r"[^.,]*+.([0-9]{7,})")
_YEAR_1900_S, _YEAR_3000_S = -2_208_988_800, 32_503_680_000
zone_named = cache(ZoneInfo)  # its own cache holds eight, and reads the others from disk again


def utc_offset_s(time_s: float, latitude: float, longitude: float) -> int:
    """Local time minus UTC, at that instant and position."""
    return _offset_s(datetime.fromtimestamp(time_s, _zone_at(latitude, longitude)))


def parse_moment(value: str | datetime | float, latitude: float | None, longitude: float | None) -> tuple[float, int]:
    """Read ISO 8601 text, a datetime or an epoch number as `(time_s, utc_offset_s)`.

    A non-zero offset is the local time. Otherwise the position gives it, and with no position it is UTC.

    >>> parse_moment("2012-04-03T18:00:00Z", 40.72, -74.0)
    (1333476000.0, -14400)
    """
    try:
        moment = _read(value)
        stated_s = _offset_s(moment) if isinstance(moment, datetime) else 0
        zone = UTC if stated_s or latitude is None or longitude is None else _zone_at(latitude, longitude)
        if isinstance(moment, datetime):  # its own method drops pandas' nanoseconds, as the reader of tables does
            time_s = datetime.timestamp(moment if moment.tzinfo else moment.replace(tzinfo=zone))
        else:
            time_s = _from_epoch(moment)
        if not _YEAR_1900_S <= time_s < _YEAR_3000_S:
            raise ValueError
    except (ValueError, OverflowError):
        raise NextstopError(f"{quoted(value)} is not a time. {Cause.UNREADABLE_TIME.remedy}") from None
    if stated_s and not is_offset(stated_s):
        raise NextstopError(f"{quoted(value)} is not a time. No UTC offset is over {MAX_OFFSET_S // 3600} hours.")
    return time_s, stated_s or _offset_s(datetime.fromtimestamp(time_s, zone))


def zone_name(latitude: float, longitude: float) -> str:
    """Return the IANA time zone of a position."""
    return get_tz(longitude, latitude) or "UTC"


@lru_cache(maxsize=1 << 16)
def _zone_at(latitude: float, longitude: float) -> tzinfo:
    return zone_named(zone_name(latitude, longitude))


def _read(value: object) -> datetime | float:
    if isinstance(value, str):
        return _from_text(value.strip().upper())
    if isinstance(value, datetime):
        return value
    if not isinstance(value, (float, int, Real)) or isinstance(value, bool):
        raise ValueError
    number = float(value)
    if number.is_integer() and _RUN_TOGETHER.fullmatch(digits := str(int(number))):
        return _from_text(digits)
    return number


def _from_epoch(number: float) -> float:
    for most, ticks in EPOCH_UNITS:
        if abs(number) <= most:
            return round(number * (1e6 / ticks)) / 1e6
    raise ValueError


def _from_text(text: str) -> datetime | float:
    if ":" not in text and _EPOCH.fullmatch(text):
        is_date = _RUN_TOGETHER.fullmatch(text)
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}") if is_date else float(text)
    if _NOT_ISO.match(text):
        raise ValueError
    moment = datetime.fromisoformat(text)
    if fine := _FINE_SECONDS.match(text):  # Python cuts the digits that a file's reader rounds
        clock_s = moment.hour * 3600 + moment.minute * 60 + float(f"{moment.second}.{fine[1]}")
        return moment.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(microseconds=round(clock_s * 1e6))
    return moment


def _offset_s(moment: datetime) -> int:
    offset = moment.utcoffset()
    return int(offset.total_seconds()) if offset else 0
