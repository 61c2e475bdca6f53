"""Whether 03/04/2012 is in March or in April."""

import numpy as np
import pyarrow as pa

from nextstop.checkins.cells import Floats
from nextstop.checkins.date_spellings import to_days
from nextstop.checkins.rules import quoted
from nextstop.checkins.source import Mask, Source
from nextstop.errors import NextstopError

_ORDERS = {"dmy": "day/month/year", "mdy": "month/day/year", "ymd": "year/month/day"}
_CLEAR_MAJORITY = 10  # dates that fit only the chosen order, for each that fits only another


def check_date_order(order: str | None) -> str | None:
    if order is not None and order.lower() not in _ORDERS:
        raise NextstopError(f"--date-order cannot be {quoted(order)}. Use dmy (day first), mdy (month first) or ymd.")
    return order and order.lower()


def order_dates(source: Source, texts: pa.Array, written: Floats, unordered: Mask, order: str | None) -> Floats:
    """Days since 1970 for the `unordered` rows, whose three numbers are `written`, all read in one order."""
    days = {name: to_days(*(written[name.index(part)] for part in "ymd")) for name in _ORDERS}
    if order:
        return days[order]
    fits = {name: ~np.isnan(days[name]) for name in _ORDERS}
    best, *others = sorted(_ORDERS, key=lambda name: -fits[name].sum())
    rows = np.flatnonzero(unordered)

    def example(among: Mask) -> str:
        row = rows[among.argmax()]
        return f"{source.unit} {source.lines[row]} ({quoted(texts[row])})"

    for other in others:
        only_best, only_other = fits[best] & ~fits[other], fits[other] & ~fits[best]
        differ = fits[best] & fits[other] & (days[best] != days[other])
        if only_other.sum() * _CLEAR_MAJORITY > only_best.sum():
            raise NextstopError(
                f"{source.name}: {example(only_best)} is {_ORDERS[best]}, but {example(only_other)} is "
                f"{_ORDERS[other]}. Write all dates in one order, or give --date-order to leave the others out."
            )
        if differ.any() and not only_best.any():
            raise NextstopError(
                f"{source.name} {example(differ)}: the date could be {_ORDERS[best]} or {_ORDERS[other]}, and no "
                f"other row settles it. Give --date-order {best} or --date-order {other}."
            )
    if (proof := fits[best] & ~fits[others[0]]).any():
        source.note("dates", f"Dates are read as {_ORDERS[best]}, as {example(proof)} shows.")
    return days[best]
