"""Whether a sample of a file's times agrees with its other time columns, and with the time zones of its places."""

import numpy as np

from nextstop.checkins.formats.headers import key_of, names_the_time
from nextstop.checkins.rows import Rows
from nextstop.checkins.times.local_time import utc_offset_s
from nextstop.checkins.times.spellings import DAY_US, US, are_clocks, read_times
from nextstop.checkins.validation.columns import trimmed
from nextstop.checkins.validation.rules import quoted
from nextstop.checkins.validation.source_file import SourceFile
from nextstop.errors import NextstopError

_AGREEING_US = 14 * 60 * US  # a server's clock may lag a phone's, but no two zones are this close


def check_offsets(source: SourceFile, sample: Rows) -> None:
    """An export in the server's zone, or with JavaScript's sign, looks valid and shifts every hour of the day."""
    good = np.flatnonzero(source.good[source.sample])
    said_s, *where = (sample[column][good] for column in ("utc_offset_s", "timestamp", "latitude", "longitude"))
    true_s = np.array(list(map(utc_offset_s, (where[0] // US).tolist(), *(each.tolist() for each in where[1:]))))
    foreign = said_s != true_s
    if "utc_offset" in source.headers and 2 * (foreign & (said_s == -true_s)).sum() > len(good):
        raise NextstopError(
            f"{source.name}: the sign of {quoted(source.headers['utc_offset'])} looks reversed. "
            "Offsets count east of UTC. Negate them, or give --column utc_offset= to take them from the positions."
        )
    if 100 * foreign.sum() > len(good):
        source.note(
            "time_zone",
            f"Offsets are read as local time, but {foreign.mean():.0%} are not those of the place's time zone, as on "
            f"{source.where(source.sample[good[foreign.argmax()]])}. If they are a server's, write the times in UTC.",
        )


def check_rivals(source: SourceFile, sample: Rows) -> None:
    """Stop if another column may be the visit's time, and says something else. The source's table has its sample."""
    good, header = source.good[source.sample], source.headers["timestamp"]
    shown_us = np.array([sample["timestamp"], sample["timestamp"] + sample["utc_offset_s"].astype(float) * US])[:, good]
    is_date = not (shown_us % DAY_US).all(axis=0).any()  # midnight, by the local clock or in UTC
    is_weak = is_date or key_of(header) == "createdat"
    for column, rival in (pair for pair in source.rivals.items() if pair[1] in source.unused):
        if not (is_weak or names_the_time(rival) or key_of(rival).startswith(key_of(header))):
            continue
        readings = read_times(values := source.table[column].filter(good))
        clocks_us = np.array([readings.in_order(order) for order in range(3)])  # (orders, rows)
        is_read = (np.isfinite(clocks_us) & (clocks_us > 20 * 365 * DAY_US)).any(axis=0)  # not a count or a duration
        if readings._replace(clock_us=readings.clock_us[is_read]).has_clocks:
            ways_us = np.concatenate([clocks_us, clocks_us - readings.offset_s * float(US)])
            differs = is_read & ~(abs(ways_us[:, None] - shown_us) < _AGREEING_US).any(axis=(0, 1))
        else:
            differs = (
                is_weak & is_read & ~(np.round(clocks_us[:, None] / DAY_US) == shown_us // DAY_US).any(axis=(0, 1))
            )
            differs = differs & (not is_date) | is_date & are_clocks(trimmed(values))
        if 10 * differs.sum() > len(differs):
            raise NextstopError(
                f"{source.name}: the columns {quoted(header)} and {quoted(rival)} give different times, as on "
                f"{source.where(source.sample[good][differs.argmax()])}. Name the visit's with "
                "--column timestamp=HEADER, and if that has only the time of day, its date with --column date=HEADER."
            )
