"""Dates and times as people write them, split into numbers. pandas guesses one format, and swaps day and month."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nextstop.checkins.validation.columns import Floats, to_numbers
from nextstop.checkins.validation.rules import is_offset
from nextstop.checkins.validation.source_file import Mask, mask

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_CLOCK = r"(?P<hour>\d\d?)[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]\.? ?m\.?)?"
_ZONE = r" ?(?P<zone>z|utc|gmt|(?:utc|gmt)?[-+]\d\d?(?::?\d\d|:\d\d:\d\d)?)?"
_REST = rf"(?:(?:t|,? |,? at | - |_){_CLOCK}{_ZONE})?"
# Java, JavaScript and Go name the zone after its offset. A name alone (CST, IST) could be several zones.
_ZONE_NAME = r"([-+]\d\d:?\d\d|\dz) ?(?:\[[\w/+-]+\]|\([a-z ]+\)| [a-z]{3,5})$"
_SPELLINGS = (
    rf"(?P<year>\d{{4}})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)[.日]?{_REST}",
    rf"{_WEEKDAY}{_MONTH} {_DAY} {_CLOCK}{_ZONE} (?P<year>\d{{4}})",
    rf"{_WEEKDAY}{_DAY}[- /]?{_MONTH}[- /,]*(?P<year>\d{{4}}|\d\d){_REST}",
    rf"{_WEEKDAY}{_MONTH} {_DAY},? (?P<year>\d{{4}}){_REST}",
    rf"{_WEEKDAY}(?P<first>\d\d?)[-/.] ?(?P<middle>\d\d?)[-/.] ?(?P<last>\d{{4}}|\d\d){_REST}",
    rf"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)"
    rf"(?:[t _]?(?P<hour>\d\d):?(?P<minute>\d\d):?(?P<second>\d\d(?:\.\d+)?)?{_ZONE})?",
)
# Most files use this case of the first spelling, whose parts are quicker to cut out than to capture.
_ISO = r"^\d{4}-\d\d-\d\d[t ]\d\d:\d\d:\d\d(z|[-+]\d\d:\d\d)?$"
_ISO_PARTS = {"year": (0, 4), "month": (5, 7), "day": (8, 10), "hour": (11, 13), "minute": (14, 16), "second": (17, 19)}
_ISO_PARTS |= {"zone": (19, 25)}
_NAMES = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTHS = {name[:length]: number for number, name in enumerate(_NAMES, 1) for length in range(3, 10)}


class Spelled(NamedTuple):
    """The numbers in each text, NaN where it has none."""

    matched: Mask
    date: Floats  # (3, n): year, month and day; or, where `unordered`, the three numbers as they were written
    unordered: Mask
    has_clock: Mask
    clock_s: Floats  # since midnight; NaN if no clock shows such a time
    has_offset: Mask
    offset_s: Floats


def split_dates(texts: pa.Array) -> Spelled:
    count = len(texts)
    flags = np.zeros((4, count), bool)
    out = Spelled(flags[0], np.full((3, count), np.nan), flags[1], flags[2], np.zeros(count), flags[3], np.zeros(count))
    for rows, parts in _by_spelling(pc.utf8_lower(texts)):
        out.matched[rows] = True
        out.unordered[rows] = "first" in parts
        names = ("first", "middle", "last") if "first" in parts else ("year", "month", "day")
        out.date[:, rows] = [_numbers(parts[name]) for name in names]
        out.has_clock[rows] = mask(pc.not_equal(parts["hour"], ""))
        out.clock_s[rows] = _clock_s(parts)
        out.has_offset[rows] = mask(pc.not_equal(parts["zone"], ""))
        out.offset_s[rows] = to_offsets_s(parts["zone"])
    return out


def to_offsets_s(texts: pa.Array) -> Floats:
    """Return `Z`, `UTC`, `-04:00`, `+0530`, `GMT+9` or `-00:44:30` in seconds, and NaN for anything else."""
    encoded = pc.utf8_lower(texts).dictionary_encode()
    pattern = r"^(?:z|utc|gmt)?(?:(?P<sign>[-+]?)(?P<hours>\d\d?):?(?P<minutes>[0-5]\d)?(?::(?P<seconds>[0-5]\d))?)?$"
    groups = pc.extract_regex(encoded.dictionary, pattern)
    sign, *parts = groups.flatten()
    size_s = np.dot([3600, 60, 1], np.nan_to_num([to_numbers(part) for part in parts]))
    offsets_s = np.where(mask(pc.equal(sign, "-")), -size_s, size_s)
    return np.where(mask(groups.is_valid()) & is_offset(size_s), offsets_s, np.nan)[encoded.indices.to_numpy()]


def to_days(year: Floats, month: Floats, day: Floats) -> Floats:
    """Days since 1970. NaN where the calendar has no such date."""
    year = np.where(year < 69, year + 2000, np.where(year < 100, year + 1900, year))  # as strptime reads %y
    months = np.nan_to_num((year - 1970) * 12 + month - 1).astype(np.int64)
    first, following = ((months + step).astype("M8[M]").astype("M8[D]").astype(np.int64) for step in (0, 1))
    return np.where((month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first), first + day - 1, np.nan)


def _by_spelling(texts: pa.Array) -> Iterator[tuple[NDArray[np.int64], dict[str, pa.Array]]]:
    """The rows that each spelling is the first to fit, and their parts."""
    fits = mask(pc.match_substring_regex(texts, _ISO))
    iso = texts.filter(fits).view(pa.large_binary())
    yield np.flatnonzero(fits), {name: pc.binary_slice(iso, *at).view(texts.type) for name, at in _ISO_PARTS.items()}
    fits |= mask(pc.match_substring_regex(texts, r"^(\d{10}|\d{13})$"))  # epoch numbers fit no spelling
    left = np.flatnonzero(~fits)
    texts = pc.replace_substring_regex(texts.take(left), r"[\s\pZ]{2,}|[\t\x{a0}\x{202f}]", " ")
    texts = pc.replace_substring_regex(texts, _ZONE_NAME, r"\1")
    for spelling in _SPELLINGS:
        if not len(left):
            break
        groups = pc.extract_regex(texts, f"^{spelling}$")
        fits = mask(groups.is_valid())
        yield left[fits], dict(zip(groups.type.names, groups.drop_null().flatten(), strict=True))
        left, texts = left[~fits], texts.filter(~fits)


def _numbers(texts: pa.Array) -> Floats:
    encoded = texts.dictionary_encode()
    named = pa.array(list(_MONTHS.values()), pa.float64()).take(
        pc.index_in(encoded.dictionary, pa.array(list(_MONTHS)))
    )
    numbers = np.fmax(to_numbers(encoded.dictionary), named.to_numpy(zero_copy_only=False))
    # The year 0001 is a database's "no date", and must not pass for 01, which is 2001.
    numbers[mask(pc.match_substring_regex(encoded.dictionary, r"^00\d\d$"))] = 1000
    return numbers[encoded.indices.to_numpy()]


def _clock_s(parts: dict[str, pa.Array]) -> Floats:
    hour, minute, second = (np.nan_to_num(_numbers(parts[name])) for name in ("hour", "minute", "second"))
    if "half" in parts:
        am, pm = (mask(pc.starts_with(parts["half"], letter)) for letter in "ap")
        hour = np.where(am | pm, np.where(hour <= 12, hour % 12 + 12 * pm, np.nan), hour)
    clock_s = hour * 3600 + minute * 60 + second
    return np.where((minute < 60) & (second < 61) & (clock_s <= 86_400), clock_s, np.nan)  # 24:00, and leap seconds
