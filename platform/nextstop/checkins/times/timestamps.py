"""A file's time columns, as far as they can be read without the places' positions."""

import re
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextstop.checkins.formats.headers import key_of
from nextstop.checkins.rows import encoded
from nextstop.checkins.times.clocks import known_zones, offsets_on_clock_s
from nextstop.checkins.times.date_order import prove_date_order
from nextstop.checkins.times.spellings import DAY_US, ORDERS, US, are_clocks, for_each, offset_s, read_times
from nextstop.checkins.validation import rules
from nextstop.checkins.validation.columns import is_among, trimmed
from nextstop.checkins.validation.rules import Cause
from nextstop.checkins.validation.source_file import TEXT, SourceFile, taken

_SAYS_UTC = r"(?i)(utc|gmt)(?!.?(offset|[-+]\d))"
_MIDNIGHT = r"(?i)[T ](0?0:00(:00(\.0+)?)?|12:00(:00)? ?am)$"
_STAND_IN = (
    "Days are labels, not dates, so they go on a stand-in calendar that starts on 1 January 2001. Hours are real; "
    "weekdays and the order of days are not. So no next place is scored on this data."
)


def read_timestamps(source: SourceFile, order: str | None, zone: ZoneInfo | None) -> dict[str, np.ndarray]:
    """Return `timestamp`, an instant unless it `is_local` to its place, and `utc_offset_s`, NaN unless it is stated."""
    written, is_utc = _written(source)
    readings = read_times(written)
    time_us = readings.in_order(list(ORDERS).index(order or prove_date_order(source, written, readings.days)))
    own_s = np.where(is_utc & np.isnan(readings.offset_s), 0, readings.offset_s)
    if not np.isfinite(time_us).all():
        source.reject(is_among(trimmed(written), [""]), Cause.NO_TIME)
        source.reject(np.isinf(readings.days[:, 0]), Cause.UNREADABLE_TIME, "timestamp", written)
    del readings
    if "day_label" in source.headers:
        time_us += for_each(lambda day: int(day) if day.isdecimal() else np.nan, source.table["day_label"]) * DAY_US
        source.note("stand_in_calendar", _STAND_IN)
    source.reject(np.isnan(time_us) | (abs(own_s) > rules.MAX_OFFSET_S), Cause.IMPOSSIBLE_TIME, "timestamp", written)
    # No zone can mend a time that is a day out of range.
    for (cause, late), (_, early) in zip(
        *(rules.time_faults(time_us / US + s) for s in (86_400, -86_400)), strict=True
    ):
        source.reject(late & early, cause, "timestamp", written)
    stated_s = _stated_offsets_s(source)
    time_us, own_s = np.where(source.good, time_us, 0).astype(np.int64), np.where(source.good, own_s, 1)
    if source.good.any() and not ((time_us[source.sample] % DAY_US).any()):
        source.note("dates", "Dates with no time of day are read as midnight.")

    is_bare, in_utc, is_stated = np.isnan(own_s), own_s == 0, ~np.isnan(stated_s)
    for rows, how in ((~is_stated, "time zone of each place's position"), (is_stated, "offset column")):
        if (in_utc & rows).any():
            source.note("time_zone", f"Times in UTC get their local time from the {how}.")
    local_s = np.where(is_bare | in_utc, stated_s, own_s)
    own_s[is_bare] = offsets_on_clock_s(time_us[is_bare], zone) if zone else stated_s[is_bare]
    if "timezone" in source.headers and "local" not in key_of(source.headers["timestamp"]):
        _apply_zone_column(source, time_us, own_s)
    is_local = np.isnan(own_s)
    if zone and is_bare.any():
        source.note("time_zone", f"Times with no zone are read as {zone.key}. Local time is that at each place.")
    elif zone:
        source.note("time_zone", "--timezone is not used: every time has an offset or is in UTC.")
    elif is_local.any() and "day_label" not in source.headers:
        advice = "If they are UTC, give --timezone UTC."
        source.note("time_zone", f"Times with no zone are read as local time at each place. {advice}")
    time_us -= np.nan_to_num(own_s).astype(np.int64) * US
    return {"timestamp": time_us, "utc_offset_s": local_s, "is_local": is_local.astype(np.int8)}


def _written(source: SourceFile) -> tuple[pa.ChunkedArray, Any]:
    """Return the visit's date and time in one column, and which rows a header says are in UTC."""
    headers, values = source.headers, source.table["timestamp"]
    is_utc = bool(re.search(_SAYS_UTC, headers["timestamp"]))
    if "day_label" in headers:
        return pc.utf8_replace_slice(trimmed(values), 0, 0, "2001-01-01 "), is_utc  # before any check-in service
    if "date" not in headers:
        return values, is_utc
    dates, is_date_utc = source.table["date"], bool(re.search(_SAYS_UTC, headers["date"]))
    if values.type == TEXT and (is_clock := are_clocks(values := trimmed(values))).any():
        days = pc.replace_substring_regex(trimmed(dates), _MIDNIGHT, "")
        joined = pc.binary_join_element_wise(days, values, pa.scalar(" ", TEXT))
        return pc.if_else(is_clock, joined, values), is_utc | is_date_utc & is_clock
    is_of_storing = key_of(headers["timestamp"]) == "createdat" and headers["date"] in source.rivals.values()
    if is_of_storing and read_times(pa.chunked_array([taken(dates, source.sample)])).has_clocks:
        headers["timestamp"], headers["date"] = headers["date"], headers["timestamp"]
        values, is_utc = dates, is_date_utc
    source.unused.append(headers.pop("date"))
    return values, is_utc


def _stated_offsets_s(source: SourceFile) -> np.ndarray:
    if "utc_offset" not in source.headers:
        return np.full(len(source.good), np.nan, np.float32)
    offsets_s = for_each(_column_offset_s, values := source.table["utc_offset"]).astype(np.float32)
    source.reject(np.isinf(offsets_s), Cause.BAD_OFFSET, "utc_offset", values)
    return np.where(np.isinf(offsets_s), np.nan, offsets_s)


def _column_offset_s(text: str) -> float:
    if text in rules.EMPTY_MARKS:
        return np.nan
    text = text.translate(str.maketrans(rules.NUMBER_SIGNS))
    if re.fullmatch(rules.NUMBER, text) and not re.fullmatch(r"[-+](0\d|1[0-4])\d\d", text):
        # Offsets are quarter hours up to 14 h, so a number's size gives its unit: hours, minutes or seconds.
        seconds = float(text) * (3600 if abs(float(text)) <= 14 else 60 if abs(float(text)) <= 14 * 60 else 1)
    else:
        seconds = offset_s(text)
    return seconds if rules.is_offset(seconds) and seconds % 900 == 0 else np.inf


def _apply_zone_column(source: SourceFile, clock_us: np.ndarray, own_s: np.ndarray) -> None:
    """Fill in the offsets of the clocks that have none, by the zone that their rows name."""
    (codes, names), is_bare = encoded(source.table["timezone"]), np.isnan(own_s)
    header, names = rules.quoted(source.headers["timezone"]), trimmed(names).to_pylist()
    offsets_s = np.array(list(map(_column_offset_s, names)))
    for code, zone in enumerate(known_zones().get(name.lower()) for name in names):
        if zone and (rows := is_bare & (codes == code)).any():
            own_s[rows] = offsets_on_clock_s(clock_us[rows], ZoneInfo(zone))
    np.copyto(own_s, offsets_s[codes], where=np.isnan(own_s))
    if (is_unknown := np.isinf(own_s)).any():
        own_s[is_unknown] = np.nan
        source.note("time_zone", f"Some values of {header} are no IANA time zone, and are not used.")
    if (is_bare & ~np.isnan(own_s)).any():
        source.note("time_zone", f"Times with no zone are read in the one that {header} names.")
