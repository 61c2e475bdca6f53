"""Whether 03/04/2012 is in March or in April."""

import numpy as np
import pyarrow as pa

from nextstop.checkins.times.spellings import ORDERS
from nextstop.checkins.validation.rules import quoted
from nextstop.checkins.validation.source_file import Mask, SourceFile
from nextstop.errors import NextstopError

_CLEAR_MAJORITY = 10  # dates that fit only the chosen order, for each that fits only another


def check_date_order(order: str | None) -> str | None:
    if order is not None and order.lower() not in ORDERS:
        raise NextstopError(f"--date-order cannot be {quoted(order)}. Use dmy (day first), mdy (month first) or ymd.")
    return order and order.lower()


def prove_date_order(source: SourceFile, written: pa.ChunkedArray, days: np.ndarray) -> str:
    """Return the order that a file's dates show, given their `days` in each. It is never guessed."""

    def first(rows: Mask) -> str:
        return f"{source.where(rows.argmax())} ({quoted(written[rows.argmax()])})"

    read = dict(zip(ORDERS, days.T, strict=True))
    fits = {order: np.isfinite(each) for order, each in read.items()}
    best, *others = sorted(ORDERS, key=lambda order: -np.count_nonzero(fits[order]))
    for other in others:
        only_best, only_other = fits[best] & ~fits[other], fits[other] & ~fits[best]
        if np.count_nonzero(only_other) * _CLEAR_MAJORITY > np.count_nonzero(only_best):
            raise NextstopError(
                f"{source.name}: {first(only_best)} is {ORDERS[best]}, but {first(only_other)} is {ORDERS[other]}. "
                "Write all dates in one order, or give --date-order to leave the others out."
            )
        if not only_best.any() and (differ := fits[best] & (read[best] != read[other])).any():
            raise NextstopError(
                f"{source.name} {first(differ)}: the date could be {ORDERS[best]} or {ORDERS[other]}, and no other "
                f"row settles it. Give --date-order {best} or --date-order {other}."
            )
        if other == others[0] and only_best.any():
            source.note("dates", f"Dates are read as {ORDERS[best]}, as {first(only_best)} shows.")
    return best
