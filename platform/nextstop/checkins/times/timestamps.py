"""A column of timestamps, as clock readings and the UTC offsets that came with them."""

import re
import time
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nextstop.checkins.times.date_order import DateOrder
from nextstop.checkins.times.date_spellings import split_dates, to_days, to_offsets_s
from nextstop.checkins.times.local_time import EPOCH_UNITS
from nextstop.checkins.validation.columns import Floats, to_numbers, trimmed
from nextstop.checkins.validation.rules import EARLIEST_S, EMPTY_MARKS, Cause, is_offset
from nextstop.checkins.validation.source_file import Mask, SourceFile, mask

US = 1_000_000  # microseconds in a second
_DAY_US = 86_400 * US
_STAND_IN_DAY = 11_323  # 1 January 2001, years before any check-in service
# With fewer digits, an exponent is a spreadsheet's rounding, which has lost the time of day.
_EPOCH = r"^-?\d+([.,]\d*)?$|^\d[.,]\d{8,}[eE]\+?\d\d?$"
_SAYS_UTC = r"(?i)(utc|gmt)(?!.?(offset|[-+]\d))"
_LAST_US = 7 * 10**15  # 2191: beyond it all is the future alike, and zone arithmetic would overflow


class Readings(NamedTuple):
    clock_us: NDArray[np.int64]  # what the clock showed, counted from 1970
    offset_s: Floats  # of that clock; NaN if the value names no zone
    column_offset_s: Floats  # of local time, from an offset column; NaN if there is none


def read_timestamps(source: SourceFile, dates: DateOrder) -> Readings:
    values = source.columns["timestamp"]
    if "day_label" in source.columns:
        clock_us, offset_s = _on_stand_in_calendar(source)
    elif pa.types.is_large_string(values.type):
        clock_us, offset_s = _from_texts(source, _with_dates(source, trimmed(values)), dates)
    else:
        source.reject(mask(values.is_null(nan_is_null=True)), Cause.NO_TIME)
        clock_us, offset_s = _from_typed(values)
        source.reject(~is_offset(np.nan_to_num(offset_s)), Cause.IMPOSSIBLE_TIME, "timestamp")
    if re.search(_SAYS_UTC, source.headers["timestamp"]):
        offset_s = np.nan_to_num(offset_s)
    elif re.search(_SAYS_UTC, source.headers.get("date", "")):
        offset_s = np.where(_are_clocks(trimmed(values)), np.nan_to_num(offset_s), offset_s)
    whole_us = np.clip(np.nan_to_num(clock_us), 0, _LAST_US).round().astype(np.int64)
    return Readings(whole_us, offset_s, _column_offsets_s(source))


def doubtful_timestamps(source: SourceFile, readings: Readings) -> pa.Array:
    """Return the values as written where their zone could put them out of range, and null elsewhere."""
    safe = (readings.clock_us > EARLIEST_S * US + _DAY_US) & (readings.clock_us < time.time() * US - _DAY_US)
    return source.columns["timestamp"].take(pa.array(np.arange(len(safe)), mask=safe | ~source.good))


def _from_typed(values: pa.Array) -> tuple[Floats, Floats]:
    if pa.types.is_floating(values.type):
        return _from_epoch(values.cast(pa.float64()).to_numpy(zero_copy_only=False)), np.zeros(len(values))

    def ticks(instants: pa.Array) -> Floats:
        return instants.cast(pa.timestamp("us"), safe=False).cast(pa.int64()).fill_null(0).to_numpy().astype(float)

    if values.type.tz is None:
        return ticks(values), np.full(len(values), np.nan)
    clock_us = ticks(pa.array(values.to_pandas().dt.tz_localize(None)))
    return clock_us, ((clock_us - ticks(values)) / US).round()


def _from_texts(source: SourceFile, texts: pa.Array, dates: DateOrder) -> tuple[Floats, Floats]:
    spelled = split_dates(texts)
    days = to_days(*spelled.date)
    source.notes["date order"] = None
    if spelled.unordered.any():
        days[spelled.unordered] = dates.days(source, texts, spelled.date[:, spelled.unordered], spelled.unordered)
    clock_us = days * _DAY_US + (spelled.clock_s * US).round()
    offset_s = np.where(spelled.has_offset, spelled.offset_s, np.nan)
    epoch = ~spelled.matched & mask(pc.match_substring_regex(texts, _EPOCH))
    clock_us[epoch], offset_s[epoch] = _from_epoch(to_numbers(texts.filter(epoch))), 0

    source.reject(mask(pc.equal(texts, "")), Cause.NO_TIME)
    source.reject(~spelled.matched & ~epoch, Cause.UNREADABLE_TIME, "timestamp", texts)
    source.reject(np.isnan(clock_us) | np.isnan(spelled.offset_s), Cause.IMPOSSIBLE_TIME, "timestamp", texts)
    if (spelled.matched & ~spelled.has_clock & source.good).any():
        source.note("dates", "Dates with no time of day are read as midnight.")
    return clock_us, offset_s


def _from_epoch(numbers: Floats) -> Floats:
    sizes = [np.abs(numbers) <= most for most, _ in EPOCH_UNITS]
    return np.select(sizes, [numbers * (US / ticks) for _, ticks in EPOCH_UNITS], np.nan)


def _with_dates(source: SourceFile, texts: pa.Array) -> pa.Array:
    """Where the time column holds only a time of day, put the date column before it."""
    if "date" not in source.columns:
        return texts
    dates = pc.replace_substring_regex(
        trimmed(source.columns["date"]), r"(?i)[T ](0?0:00(:00(\.0+)?)?|12:00(:00)? ?am)$", ""
    )
    joined = pc.binary_join_element_wise(dates, texts, pa.scalar(" ", pa.large_string()))
    return pc.if_else(_are_clocks(texts), joined, texts)


def _are_clocks(texts: pa.Array) -> Mask:
    """18:30 and 18.30 are, and the date 18.03.2024 is not."""
    return mask(pc.match_substring_regex(texts, r"^\d\d?(:\d\d|[.h]\d\d$)"))


def _on_stand_in_calendar(source: SourceFile) -> tuple[Floats, Floats]:
    clocks, labels = trimmed(source.columns["timestamp"]), trimmed(source.columns["day_label"])
    spelled = split_dates(pc.utf8_replace_slice(clocks, 0, 0, "2001-01-01 "))
    days = to_numbers(labels)
    source.reject(~spelled.has_clock | np.isnan(spelled.clock_s), Cause.IMPOSSIBLE_TIME, "time", clocks)
    source.reject(~mask(pc.ascii_is_decimal(labels)), Cause.IMPOSSIBLE_TIME, "day", labels)
    source.note(
        "stand_in_calendar",
        "Days are labels, not dates, so they go on a stand-in calendar that starts on 1 January 2001. Hours are "
        "real; weekdays and the order of days are not. So no next place is scored on this data.",
    )
    return (_STAND_IN_DAY + days) * _DAY_US + spelled.clock_s * US, np.full(len(days), np.nan)


def _column_offsets_s(source: SourceFile) -> Floats:
    if "utc_offset" not in source.columns:
        return np.full(len(source.lines), np.nan)
    texts = trimmed(source.columns["utc_offset"])
    encoded = texts.dictionary_encode()
    numbers = to_numbers(encoded.dictionary)
    # Offsets are quarter hours up to 14 h, so a number's size gives its unit: hours, minutes or seconds.
    plain_s = numbers * np.select([np.abs(numbers) <= 14, np.abs(numbers) <= 14 * 60], [3600, 60], 1)
    as_clock = mask(pc.match_substring_regex(encoded.dictionary, r"(?i):|^z|^utc|^gmt|^[-+](0\d|1[0-4])\d\d$"))
    offsets_s = np.where(as_clock, to_offsets_s(encoded.dictionary), plain_s)[encoded.indices.to_numpy()]
    valid = is_offset(offsets_s) & (np.nan_to_num(offsets_s, posinf=1, neginf=1) % 900 == 0)
    source.reject(~valid & ~mask(pc.is_in(texts, pa.array(list(EMPTY_MARKS)))), Cause.BAD_OFFSET, "utc_offset", texts)
    return np.where(valid, offsets_s, np.nan)
