"""From checked sources to one stream: instants, positions, order and duplicates."""

from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa

from nextstop.checkins.cells import Floats
from nextstop.checkins.clocks import settle
from nextstop.checkins.positions import first_positions
from nextstop.checkins.rules import Cause
from nextstop.checkins.source import Mask, Source
from nextstop.checkins.stream import SCHEMA
from nextstop.checkins.timestamps import Readings


class Checked(NamedTuple):
    """A source's columns once each has been checked alone. Bad rows are still among them."""

    source: Source
    table: pa.Table
    readings: Readings
    positions: Floats  # (2, rows)


def in_stream_order(parts: list[Checked], zone: ZoneInfo | None) -> tuple[pa.Table, int]:
    """The good rows by time, without duplicates, and the number of those."""
    table = pa.concat_tables(part.table for part in parts)
    users, places = (
        table[name].combine_chunks().dictionary_encode().indices.to_numpy() for name in ("user_id", "poi_id")
    )
    ends = np.cumsum([part.table.num_rows for part in parts])
    spans = [(part, slice(end - part.table.num_rows, end)) for part, end in zip(parts, ends, strict=True)]
    given = np.concatenate([part.positions for part in parts], axis=1)

    def good() -> Mask:
        return np.concatenate([part.source.good for part in parts])

    # A time with no zone needs a position to become an instant, and "an earlier row" needs the instant. So a row
    # with no position takes its zone from any row of its place, and its position once the order is known.
    gaps_last = np.isnan(given[0]).astype(np.int64)
    somewhere = first_positions(places, gaps_last, given, good())
    moments = []
    for part, span in spans:
        part.source.reject(np.isnan(somewhere[0, span]), Cause.NO_POSITION)
        moments.append(settle(part.source, part.readings, somewhere[0, span], somewhere[1, span], zone))
    time_us, offsets_s = (np.concatenate(column) for column in zip(*moments, strict=True))
    positions = first_positions(places, time_us, given, good())
    for part, span in spans:
        part.source.reject(np.isnan(positions[0, span]), Cause.NO_POSITION)
        part.source.stop_if_too_many_are_bad()

    rows = np.flatnonzero(good())
    rows = rows[np.argsort(time_us[rows], kind="stable")]
    repeated = pd.DataFrame({"user": users[rows], "place": places[rows], "time": time_us[rows]}).duplicated().to_numpy()
    rows = rows[~repeated]
    columns = {name: table[name].take(rows) for name in table.column_names}
    columns |= {"timestamp": time_us[rows], "utc_offset_s": offsets_s[rows]}
    columns |= {"latitude": positions[0, rows], "longitude": positions[1, rows]}
    return pa.table(columns).select(SCHEMA.names).cast(SCHEMA), int(repeated.sum())
