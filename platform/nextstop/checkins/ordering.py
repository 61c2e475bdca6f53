"""From checked rows to one stream: instants, positions, order and duplicates."""

from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pandas as pd

from nextstop.checkins.places.positions import lend_positions
from nextstop.checkins.rows import Rows
from nextstop.checkins.times.clocks import settle
from nextstop.checkins.times.spellings import US
from nextstop.checkins.validation.rules import Cause, time_faults
from nextstop.checkins.validation.source_file import Mask, SourceFile, reject_across


def stream_order(sources: list[SourceFile], rows: Rows) -> tuple[np.ndarray, int]:
    """Settle the sources' rows in place. Return the good ones by time, without duplicates, and the number of those."""

    def good() -> Mask:
        return np.concatenate([source.good for source in sources])

    # A time with no zone needs a position to become an instant, and "an earlier row" needs the instant. So a row
    # with no position takes its zone from any row of its place, and its position once the order is known.
    placed = ~np.isnan(rows["latitude"])
    reject_across(sources, lend_positions(rows, np.flatnonzero(good()), placed, from_the_past=False), Cause.NO_POSITION)
    with ThreadPoolExecutor(1) as pool:
        settled = pool.submit(settle, rows, good())
        wait([settled] if rows["is_local"].any() else [])  # instants that are known can be sorted meanwhile
        order = np.argsort(rows["timestamp"], kind="stable")
    settled.result()
    for cause, bad in time_faults(rows["timestamp"] / US):
        reject_across(sources, bad, cause, "timestamp")
    reject_across(sources, lend_positions(rows, order[good()[order]], placed, from_the_past=True), Cause.NO_POSITION)
    order = order[good()[order]]

    as_next = np.diff(rows["timestamp"][order]) == 0  # only equal times need a look
    tied = np.flatnonzero(np.append(as_next, False) | np.append(False, as_next))[: len(order)]
    repeats = tied[
        pd.DataFrame({key: rows[key][order[tied]] for key in ("timestamp", "user_id", "poi_id")}).duplicated()
    ]
    return np.delete(order, repeats), len(repeats)
