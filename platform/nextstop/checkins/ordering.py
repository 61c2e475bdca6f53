"""From checked rows to one stream: instants, positions, order and duplicates."""

from itertools import accumulate, pairwise
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.places.positions import lend_positions
from nextstop.checkins.rows import Rows
from nextstop.checkins.times.clocks import check_times, kinds_of_time, settle
from nextstop.checkins.validation.rules import Cause
from nextstop.checkins.validation.source_file import Mask, SourceFile


def stream_order(sources: list[SourceFile], rows: Rows, zone: ZoneInfo | None) -> tuple[NDArray[np.int64], int]:
    """Settle the sources' rows in place. Returns the good ones by time, without duplicates, and the number of those."""
    spans = [slice(*ends) for ends in pairwise(accumulate((len(source.lines) for source in sources), initial=0))]
    placed = ~np.isnan(rows["latitude"])

    def good() -> Mask:
        return np.concatenate([source.good for source in sources])

    def fill_positions(order: NDArray[np.int64]) -> None:
        without = lend_positions(rows, order, placed)
        for source, span in zip(sources, spans, strict=True):
            source.reject(without[span], Cause.NO_POSITION)

    # A time with no zone needs a position to become an instant, and "an earlier row" needs the instant. So a row
    # with no position takes its zone from any row of its place, and its position once the order is known.
    fill_positions(np.concatenate([np.flatnonzero(good() & among) for among in (placed, ~placed)]))
    kinds = [kinds_of_time(rows[span], source.good) for source, span in zip(sources, spans, strict=True)]
    settle(rows, good(), zone)
    for source, span, kind in zip(sources, spans, kinds, strict=True):
        check_times(source, rows[span], kind, zone)
    order = np.argsort(rows["time_us"], kind="stable")
    fill_positions(order := order[good()[order]])
    for source in sources:
        source.stop_if_too_many_are_bad()

    order = order[good()[order]]
    repeats = _repeats(rows, order)
    return np.delete(order, repeats), len(repeats)


def _repeats(rows: Rows, order: NDArray[np.int64]) -> NDArray[np.int64]:
    """The ranks of rows with the user, place and instant of an earlier one. Only equal times need a look."""
    as_next = np.diff(rows["time_us"][order]) == 0
    tied = np.flatnonzero(np.append(as_next, False) | np.append(False, as_next))[: len(order)]
    keys = [rows[column][order[tied]] for column in ("poi_id", "user_id", "time_us")]
    together = np.lexsort(keys)
    return tied[together[1:][np.all([np.diff(key[together]) == 0 for key in keys], axis=0)]]
