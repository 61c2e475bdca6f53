"""From clock readings to instants and local times, for whole columns. `local_time` does the same for one value."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nextstop.checkins.rows import Rows
from nextstop.checkins.times.local_time import utc_offset_s, zone_name, zone_named
from nextstop.checkins.times.timestamps import US
from nextstop.checkins.validation import rules
from nextstop.checkins.validation.source_file import Mask, SourceFile
from nextstop.errors import NextstopError

Ints = NDArray[np.int64]
_SAMPLED_ROWS = 5000
_BATCHES_SETTLED = 40  # at a time: each time, every position and every zone costs a call


class Kinds(NamedTuple):
    """How the good rows of a source give their time."""

    zoneless: Mask
    in_utc: Mask
    by_position: Mask  # the local time is that of the place's zone


def find_zone(name: str) -> ZoneInfo:
    names = {known.lower(): known for known in available_timezones()}
    key = name.strip().lower().replace(" ", "_")
    if key in names:
        return ZoneInfo(names[key])
    near = [known for known in sorted(names) if known.endswith(f"/{key}")] or get_close_matches(key, names, n=1)
    hint = f"Did you mean {names[near[0]]}?" if near else "Use an IANA name, such as UTC or America/New_York."
    raise NextstopError(f"--timezone: there is no time zone {rules.quoted(name)}. {hint}")


def kinds_of_time(rows: Rows, good: Mask) -> Kinds:
    """Return the kinds of time among rows that are not yet settled."""
    zoneless, in_utc = np.isnan(rows["offset_s"]) & good, (rows["offset_s"] == 0) & good
    return Kinds(zoneless, in_utc, (zoneless | in_utc) & np.isnan(rows["column_offset_s"]))


def settle(rows: Rows, good: Mask, zone: ZoneInfo | None) -> None:
    """Turn readings into instants and local offsets, in place. The good rows all have a position."""
    step = _BATCHES_SETTLED * rules.BATCH_ROWS
    for start in range(0, len(rows), step):
        _settle(rows[start : start + step], good[start : start + step], zone)


def check_times(source: SourceFile, rows: Rows, kinds: Kinds, zone: ZoneInfo | None) -> None:
    """Leave out a source's settled rows that are out of range, and say what was assumed for the others."""
    written = source.columns.pop("timestamp")
    for cause, bad in rules.time_faults(rows["time_us"] / US):
        source.reject(bad, cause, "timestamp", written)
    _note_assumptions(source, kinds.zoneless & source.good, kinds.in_utc & source.good, kinds.by_position, zone)
    _note_foreign_offsets(source, rows, ~kinds.by_position & source.good)


def _settle(rows: Rows, good: Mask, zone: ZoneInfo | None) -> None:
    zoneless, in_utc, by_position = kinds_of_time(rows, good)
    clock_us, offset_s, column_s = (rows[column].copy() for column in ("time_us", "offset_s", "column_offset_s"))
    local_s = np.where(zoneless | in_utc, column_s, offset_s)
    offset_s[zoneless] = column_s[zoneless] if zone is None else _offsets_on_clock_s(clock_us[zoneless], zone)
    for local_zone, among in _by_zone(rows, by_position):
        if len(unknown := among[np.isnan(offset_s[among])]):
            offset_s[unknown] = _offsets_on_clock_s(clock_us[unknown], local_zone)
        local_s[among] = _offsets_at_instant_s(clock_us[among] - offset_s[among].astype(np.int64) * US, local_zone)
    rows["time_us"] = clock_us - np.nan_to_num(offset_s).astype(np.int64) * US
    rows["offset_s"] = np.nan_to_num(local_s)


def _note_assumptions(
    source: SourceFile, zoneless: Mask, in_utc: Mask, by_position: Mask, zone: ZoneInfo | None
) -> None:
    if (in_utc & by_position).any():
        source.note("time_zone", "Times in UTC get their local time from the time zone of each place's position.")
    if (in_utc & ~by_position).any():
        source.note("time_zone", "Times in UTC get their local time from the offset column.")
    if zone and zoneless.any():
        source.note("time_zone", f"Times with no zone are read as {zone.key}. Local time is that at each place.")
    elif zone:
        source.note("time_zone", "--timezone is not used: every time has an offset or is in UTC.")
    elif zoneless.any() and "day_label" not in source.headers:
        source.note(
            "time_zone",
            "Times with no zone are read as local time at each place. If they are UTC, give --timezone UTC.",
        )


def _note_foreign_offsets(source: SourceFile, rows: Rows, stated: Mask) -> None:
    """An export in the server's zone looks valid, and shifts every hour of the day. A sample is enough to see it."""
    sampled = np.flatnonzero(stated)
    sampled = sampled[:: len(sampled) // _SAMPLED_ROWS + 1]
    sample = rows[sampled][["time_us", "latitude", "longitude", "offset_s"]].tolist()
    foreign = np.array([utc_offset_s(time_us // US, north, east) != said_s for time_us, north, east, said_s in sample])
    if foreign.sum() > rules.MAX_REJECTED_SHARE * len(sampled):
        source.note(
            "time_zone",
            f"Offsets are read as local time, but {foreign.mean():.0%} are not those of the place's time zone, as on "
            f"{source.unit} {source.lines[sampled[foreign.argmax()]]}. If they are a server's, write the times in UTC.",
        )


def _by_zone(rows: Rows, wanted: Mask) -> Iterator[tuple[ZoneInfo, Ints]]:
    among = np.flatnonzero(wanted)
    codes, positions = pd.factorize(rows["latitude"][among] + 1j * rows["longitude"][among])
    names = pd.Categorical(list(map(zone_name, positions.real.tolist(), positions.imag.tolist())))
    for name, group in pd.Series(among).groupby(names[codes]):
        yield zone_named(name), group.to_numpy()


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
