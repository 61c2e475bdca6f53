"""Local times from positions, for whole columns. `local_time` does the same for one value."""

from difflib import get_close_matches
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from nextstop.checkins.rows import Rows
from nextstop.checkins.times.local_time import zone_name, zone_named
from nextstop.checkins.times.spellings import US
from nextstop.checkins.validation.rules import quoted
from nextstop.checkins.validation.source_file import Mask
from nextstop.errors import NextstopError


@cache
def known_zones() -> dict[str, str]:
    """Return each IANA time zone by its name in lower case."""
    return {name.lower(): name for name in sorted(available_timezones())}


def find_zone(name: str) -> ZoneInfo:
    names, key = known_zones(), name.strip().lower().replace(" ", "_")
    if key in names:
        return ZoneInfo(names[key])
    near = [known for known in names if known.endswith(f"/{key}")] or get_close_matches(key, names, n=1)
    hint = f"Did you mean {names[near[0]]}?" if near else "Use an IANA name, such as UTC or America/New_York."
    raise NextstopError(f"--timezone: there is no time zone {quoted(name)}. {hint}")


def settle(rows: Rows, good: Mask) -> None:
    """Make every good row's time an instant with a local offset, in place, by the time zone of its position."""
    among = np.flatnonzero(good & np.isnan(rows["utc_offset_s"]))
    # One number for each position, to the centimetre, so that each is looked up once.
    keys = (rows["latitude"][among] * 1e7).round().astype(np.int64) << 32
    keys += ((rows["longitude"][among] + 180) * 1e7).round().astype(np.int64)
    keys, distinct = pd.factorize(keys)
    positions = ((distinct >> 32) / 1e7).tolist(), ((distinct & 0xFFFF_FFFF) / 1e7 - 180).tolist()
    zones, names = pd.factorize(pd.Series(map(zone_name, *positions)))
    zones, keys = zones.astype(np.int16)[keys], None
    groups = np.split(among[np.argsort(zones, kind="stable")], np.cumsum(np.bincount(zones))[:-1])
    for zone, group in zip(map(zone_named, names), groups, strict=False):
        if len(local := group[rows["is_local"][group] > 0]):
            rows["timestamp"][local] -= offsets_on_clock_s(rows["timestamp"][local], zone) * US
        rows["utc_offset_s"][group] = _offsets_at_instant_s(rows["timestamp"][group], zone)


def offsets_on_clock_s(clock_us: np.ndarray, zone: ZoneInfo) -> np.ndarray:
    """As `datetime` does it: a reading that daylight saving repeats or skips takes the offset before the change."""
    local = pd.DatetimeIndex(clock_us.astype("M8[us]")).tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    at_change = local.isna()
    offsets_s = (clock_us - np.where(at_change, 0, local.asi8)) // US
    offsets_s[at_change] = _offsets_at_instant_s(clock_us[at_change] - 2 * 86_400 * US, zone)
    return offsets_s


def _offsets_at_instant_s(time_us: np.ndarray, zone: ZoneInfo) -> np.ndarray:
    local = pd.DatetimeIndex(time_us.astype("M8[us]"), tz="UTC").tz_convert(zone).tz_localize(None)
    return (local.asi8 - time_us) // US
