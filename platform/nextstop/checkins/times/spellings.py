"""Dates and times as people write them. Arrow reads ISO 8601 whole; other text is cut into date, clock and zone."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from nextstop.checkins.rows import encoded
from nextstop.checkins.spill import in_batches
from nextstop.checkins.times.local_time import EPOCH_UNITS
from nextstop.checkins.validation.columns import to_numbers, trimmed
from nextstop.checkins.validation.source_file import Mask, mask

US = 1_000_000  # microseconds in a second
DAY_US = 86_400.0 * US
ORDERS = {"dmy": "day/month/year", "mdy": "month/day/year", "ymd": "year/month/day"}
_CLOCK = r"(?P<hour>\d\d?)[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?)?)? ?(?P<half>[ap]\.? ?m\.?)?"
# Java, JavaScript and Go name the zone after its offset. A name alone (CST, IST) could be several zones.
_ZONE = r"(?P<zone>z|utc|gmt|(?:utc|gmt)?[-+]\d\d?(?::?\d\d|:\d\d:\d\d)?)(?: ?\[[\w/+-]+\]| ?\([a-z ]+\)| [a-z]{3,5})?"
_PARTS = rf"^(?P<date>\D*\d.*?)(?:(?:t|,? (?:at |- )?|_){_CLOCK}(?: ?{_ZONE})?)?(?P<year> \d{{4}})?$"
_RUN_TOGETHER = r"^((?:19|20)\d{6})[t _]?(\d\d):?(\d\d):?(\d\d)?($|[.z +-])"
# With fewer digits, an exponent is a spreadsheet's rounding, which has lost the time of day.
_EPOCH = r"^-?\d+([.,]\d*)?$|^\d[.,]\d{8,}e\+?\d\d?$"
_NUMBERS = re.compile(r"(?:[a-z]+\.?,? )?(\d{4}|\d\d?)[-/.年] ?(\d\d?)[-/.月] ?(\d{4}|\d\d?)[.日]?|(\d{4})(\d\d)(\d\d)")
_NAMED = re.compile(r"(?=\D*\d+\D+\d+\D{0,2}$).{0,20}(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
_OFFSET = re.compile(r"(?i)(?:z|utc|gmt)?(?:([-+]?)(\d\d?):?([0-5]\d)?(?::([0-5]\d))?)?")


class Readings(NamedTuple):
    """What clocks showed: `days` since 1970 and `clock_us` more. Both are NaN where no calendar or clock has that."""

    days: np.ndarray  # (rows, ORDERS); infinite where the text is unreadable
    clock_us: np.ndarray
    offset_s: np.ndarray  # NaN where the value names no zone; infinite where it is unreadable

    @property
    def has_clocks(self) -> bool:
        """Whether these are more than dates, which are midnight in some one zone, in summer and in winter."""
        hours = self.clock_us[np.isfinite(self.clock_us)] % DAY_US / (3600 * US)
        return bool(hours.any() and (len(hours) < 3 or np.ptp(hours) > 1 or (hours % 1).any()))

    def in_order(self, order: int) -> np.ndarray:
        return self.days[:, order].astype(float) * DAY_US + self.clock_us


def read_times(values: pa.ChunkedArray) -> Readings:
    """Read a column of text, epoch numbers or timestamps."""
    out, start = Readings(np.zeros((len(values), 3), "f4"), np.zeros(len(values)), np.zeros(len(values), "f4")), 0
    for batch in in_batches(values):
        span = slice(start, start := start + len(batch))
        if not _read_typed(batch, part := Readings(*(each[span] for each in out))):
            _read_spelled(pc.utf8_lower(trimmed(batch)), part)
    return out


def offset_s(text: str) -> float:
    """Return `Z`, `UTC`, `-04:00`, `+0530`, `GMT+9` or `-00:44:30` in seconds, NaN for none, and else infinity."""
    if not text or not (found := _OFFSET.fullmatch(text)):
        return np.inf if text else np.nan
    size_s = sum(unit * int(number or 0) for unit, number in zip((3600, 60, 1), found.groups()[1:], strict=True))
    return -size_s if found[1] == "-" else size_s


def for_each(function: Callable[[str], Any], texts: Any) -> np.ndarray:
    """Return a function's number or numbers for each text, calling it once for each distinct one."""
    codes, distinct = encoded(texts)
    return np.array(list(map(function, trimmed(distinct).to_pylist())), float)[codes]


def are_clocks(texts: Any) -> Mask:
    """18:30 and 18.30 are, and the date 18.03.2024 is not."""
    return mask(pc.match_substring_regex(texts, r"^\d\d?(:\d\d|[.h]\d\d$)"))


def _read_typed(values: pa.Array, out: Readings) -> bool:
    if pa.types.is_floating(values.type):
        out.clock_us[:] = _from_epoch(values.cast(pa.float64()).to_numpy(zero_copy_only=False))
    elif pa.types.is_timestamp(values.type):
        instants = values.cast(pa.timestamp("us", values.type.tz), safe=False)
        clocks = instants if values.type.tz in (None, "UTC") else pa.array(instants.to_pandas().dt.tz_localize(None))
        out.clock_us[:] = _ticks(clocks)
        out.offset_s[:] = ((out.clock_us - _ticks(instants)) / US).round() if values.type.tz else np.nan
    else:
        return any(_read_iso(values, zone, out) for zone in ("UTC", None))
    return True


def _read_iso(texts: pa.Array, zone: str | None, out: Readings) -> bool:
    with suppress(pa.ArrowInvalid):
        texts[:1].cast(pa.timestamp("us", zone))  # Arrow is slow to refuse many
        ticks, out.offset_s[:] = _ticks(texts.cast(pa.timestamp("us", zone))), 0 if zone else np.nan
        if zone and not pc.all(pc.ends_with(texts, "Z")).as_py():
            ends = pc.utf8_slice_codeunits(texts, -6)
            out.offset_s[:] = for_each(lambda end: offset_s(re.sub(r".*(?=[-+Z])", "", end)), ends)
        out.clock_us[:] = ticks + np.nan_to_num(out.offset_s.astype(float), posinf=0) * US
        return True
    return False


def _read_spelled(texts: pa.Array, out: Readings) -> None:
    epoch = mask(pc.match_substring_regex(texts, _EPOCH))
    epoch = epoch & ~mask(pc.match_substring_regex(texts, r"^(19|20)\d{6}(\d{4}|\d{6})?$"))
    out.clock_us[epoch], rest = _from_epoch(to_numbers(texts.filter(epoch))), ~epoch
    if not rest.any():
        return
    texts = pc.replace_substring_regex(texts.filter(rest), r"[\s\pZ]{2,}|[\t\x{a0}\x{202f}]", " ")
    groups = pc.extract_regex(pc.replace_substring_regex(texts, _RUN_TOGETHER, r"\1 \2:\3:\4\5"), _PARTS)
    day, *clock, half, zone, year = groups.flatten()
    out.days[rest] = for_each(_days, pc.binary_join_element_wise(day, year, pa.scalar("", day.type)))
    hour, minute, second = (for_each(lambda text: float(text.replace(",", ".") or 0), part) for part in clock)
    half_h = for_each(lambda text: {"a": 0, "p": 12}.get(text[:1], np.nan), half)
    clock_s = (
        3600 * np.where(np.isnan(half_h), hour, np.where(hour <= 12, hour % 12 + half_h, np.nan)) + 60 * minute + second
    )
    is_shown = (minute < 60) & (second < 61) & (clock_s <= 86_400)  # 24:00, and leap seconds
    out.clock_us[rest] = np.where(is_shown, (clock_s * US).round(), np.nan)
    out.offset_s[rest] = for_each(offset_s, zone)


@lru_cache(maxsize=1 << 16)
def _days(text: str) -> tuple[float, ...]:
    if numbers := _NUMBERS.fullmatch(text):
        first, _, last = parts = list(filter(None, numbers.groups()))
        year = "%Y" if len(last) == 4 else "%y"
        layouts = ["%Y %m %d"] * 3 if len(first) == 4 else [f"%d %m {year}", f"%m %d {year}", "%y %m %d"]
        return tuple(_since_1970(datetime.strptime, " ".join(parts), layout) for layout in layouts)
    return (_since_1970(parser.parse, text, default=datetime.min, ignoretz=True) if _NAMED.match(text) else np.inf,) * 3


def _since_1970(parse: Callable[..., datetime], *arguments: str, **options: Any) -> float:
    with suppress(ValueError, OverflowError):
        return (parse(*arguments, **options).date() - date(1970, 1, 1)).days
    return np.nan


def _from_epoch(numbers: np.ndarray) -> np.ndarray:
    sizes = [np.abs(numbers) <= most for most, _ in EPOCH_UNITS]
    return np.select(sizes, [(numbers * (US / ticks)).round() for _, ticks in EPOCH_UNITS], np.nan)


def _ticks(instants: pa.Array) -> np.ndarray:
    return instants.cast(pa.int64()).to_numpy(zero_copy_only=False).astype(float)
