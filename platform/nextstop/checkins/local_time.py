"""The instant and the local time of one value. `clocks` applies the same rules to whole columns."""

import re
from datetime import UTC, datetime, tzinfo
from functools import cache
from numbers import Real
from zoneinfo import ZoneInfo

from tzfpy import get_tz

from nextstop.checkins.rules import Cause, quoted
from nextstop.errors import NextstopError

# An epoch number's size gives its unit: 1e11 is the year 5138 in seconds, and 1973 in milliseconds.
EPOCH_UNITS = ((1e11, 1), (1e14, 10**3), (1e17, 10**6), (float("inf"), 10**9))  # (below, ticks per second)
_EPOCH = re.compile(r"-?[0-9]+(\.[0-9]*)?")
_RUN_TOGETHER = re.compile(r"(19|20)[0-9]{6}([0-9]{4}|[0-9]{6})?")  # 201204031400 is not milliseconds in 1976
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
    zone = UTC if latitude is None or longitude is None else _zone_at(latitude, longitude)
    try:
        moment = _from_text(value.strip()) if isinstance(value, str) else value
        if isinstance(moment, datetime):
            stated_s = _offset_s(moment)
            time_s = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
        elif isinstance(moment, Real) and not isinstance(moment, bool):
            stated_s = 0
            time_s = next(float(moment) / ticks for below, ticks in EPOCH_UNITS if abs(moment) < below)
        else:
            raise ValueError
        if not _YEAR_1900_S <= time_s < _YEAR_3000_S:
            raise ValueError
    except (ValueError, OverflowError, StopIteration):
        raise NextstopError(f"{quoted(value)} is not a time. {Cause.UNREADABLE_TIME.remedy}") from None
    return time_s, stated_s or _offset_s(datetime.fromtimestamp(time_s, zone))


def zone_name(latitude: float, longitude: float) -> str:
    """The IANA time zone of a position."""
    return get_tz(longitude, latitude) or "UTC"


def _zone_at(latitude: float, longitude: float) -> tzinfo:
    return zone_named(zone_name(latitude, longitude))


def _from_text(text: str) -> datetime | float:
    if _RUN_TOGETHER.fullmatch(text):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    return float(text) if _EPOCH.fullmatch(text) else datetime.fromisoformat(text.upper())


def _offset_s(moment: datetime) -> int:
    offset = moment.utcoffset()
    return int(offset.total_seconds()) if offset else 0
