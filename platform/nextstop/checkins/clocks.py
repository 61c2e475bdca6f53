"""From clock readings to instants and local times, for whole columns. `local_time` does the same for one value."""

import time
from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nextstop.checkins import rules
from nextstop.checkins.cells import Floats
from nextstop.checkins.local_time import zone_name
from nextstop.checkins.rules import Cause
from nextstop.checkins.source import Mask, Source
from nextstop.checkins.timestamps import US, Readings
from nextstop.errors import NextstopError

Ints = NDArray[np.int64]
_SAMPLED_ROWS = 5000


class Moments(NamedTuple):
    time_us: Ints  # since 1970, UTC
    utc_offset_s: NDArray[np.int32]


def find_zone(name: str) -> ZoneInfo:
    names = {known.lower(): known for known in available_timezones()}
    key = name.strip().lower().replace(" ", "_")
    if key in names:
        return ZoneInfo(names[key])
    near = [known for known in sorted(names) if known.endswith(f"/{key}")] or get_close_matches(key, names, n=1)
    hint = f"Did you mean {names[near[0]]}?" if near else "Use an IANA name, such as UTC or America/New_York."
    raise NextstopError(f"--timezone: there is no time zone {rules.quoted(name)}. {hint}")


def settle(source: Source, readings: Readings, latitudes: Floats, longitudes: Floats, zone: ZoneInfo | None) -> Moments:
    """Apply the timestamp rules to a source whose good rows all have a position."""
    clock_us, offset_s, column_s = readings.clock_us, readings.offset_s.copy(), readings.column_offset_s
    zoneless = np.isnan(offset_s) & source.good
    in_utc = (offset_s == 0) & source.good
    local_s = np.where(zoneless | in_utc, column_s, offset_s)
    by_position = np.isnan(local_s) & source.good
    if zone is None:
        offset_s[zoneless] = column_s[zoneless]
    else:
        offset_s[zoneless] = _offsets_on_clock_s(clock_us[zoneless], zone)

    for local_zone, rows in _by_zone(by_position, latitudes, longitudes):
        unknown = rows[np.isnan(offset_s[rows])]
        offset_s[unknown] = _offsets_on_clock_s(clock_us[unknown], local_zone)
        local_s[rows] = _offsets_at_instant_s(clock_us[rows] - offset_s[rows].astype(np.int64) * US, local_zone)
    time_us = clock_us - np.nan_to_num(offset_s).astype(np.int64) * US

    written = source.columns["timestamp"]
    source.reject(time_us < rules.EARLIEST_S * US, Cause.TOO_EARLY, "timestamp", written)
    source.reject(time_us > (time.time() + rules.MAX_AHEAD_S) * US, Cause.FUTURE, "timestamp", written)
    _note_assumptions(source, zoneless & source.good, in_utc & source.good, by_position, zone)
    _note_foreign_offsets(source, ~by_position & source.good, time_us, local_s, latitudes, longitudes)
    return Moments(time_us, np.nan_to_num(local_s).astype(np.int32))


def _note_assumptions(source: Source, zoneless: Mask, in_utc: Mask, by_position: Mask, zone: ZoneInfo | None) -> None:
    if (in_utc & by_position).any():
        source.note("time_zone", "Times in UTC get their local time from the time zone of each place's position.")
    if (in_utc & ~by_position).any():
        source.note("time_zone", "Times in UTC get their local time from the offset column.")
    if zone and zoneless.any():
        source.note("time_zone", f"Times with no zone are read as {zone.key}. Local time is that at each place.")
    elif zone:
        source.note("time_zone", "--timezone is not used: every time has an offset or is in UTC.")
    elif zoneless.any() and "day_label" not in source.columns:
        source.note(
            "time_zone",
            "Times with no zone are read as local time at each place. If they are UTC, give --timezone UTC.",
        )


def _note_foreign_offsets(
    source: Source, stated: Mask, time_us: Ints, local_s: Floats, latitudes: Floats, longitudes: Floats
) -> None:
    """An export in the server's zone looks valid, and shifts every hour of the day. A sample is enough to see it."""
    rows = np.flatnonzero(stated)
    rows = rows[:: len(rows) // _SAMPLED_ROWS + 1]
    foreign = np.zeros(len(rows), bool)
    for zone, among in _by_zone(np.ones(len(rows), bool), latitudes[rows], longitudes[rows]):
        foreign[among] = _offsets_at_instant_s(time_us[rows[among]], zone) != local_s[rows[among]]
    if foreign.sum() > rules.MAX_REJECTED_SHARE * len(rows):
        source.note(
            "time_zone",
            f"Offsets are read as local time, but {foreign.mean():.0%} are not those of the place's time zone, as on "
            f"{source.unit} {source.lines[rows[foreign.argmax()]]}. If they are a server's, write the times in UTC.",
        )


def _by_zone(wanted: Mask, latitudes: Floats, longitudes: Floats) -> Iterator[tuple[ZoneInfo, Ints]]:
    rows = np.flatnonzero(wanted)
    codes, positions = pd.factorize(latitudes[rows] + 1j * longitudes[rows])
    zone_codes, names = pd.factorize(np.array([zone_name(at.real, at.imag) for at in positions], object))
    zone_of_row = zone_codes[codes]
    for code, name in enumerate(names):
        yield ZoneInfo(name), rows[zone_of_row == code]


def _offsets_at_instant_s(time_us: Ints, zone: ZoneInfo) -> Ints:
    local = pd.DatetimeIndex(time_us.astype("M8[us]"), tz="UTC").tz_convert(zone).tz_localize(None)
    return (local.asi8 - time_us) // US


def _offsets_on_clock_s(clock_us: Ints, zone: ZoneInfo) -> Ints:
    """As `datetime` does it: a reading that daylight saving repeats or skips takes the offset before the change."""
    local = pd.DatetimeIndex(clock_us.astype("M8[us]")).tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    at_change = local.isna()
    offsets_s = (clock_us - np.where(at_change, 0, local.asi8)) // US
    offsets_s[at_change] = _offsets_at_instant_s(clock_us[at_change] - 2 * 86_400 * US, zone)
    return offsets_s
