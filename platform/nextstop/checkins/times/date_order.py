"""Whether 03/04/2012 is in March or in April."""

from collections import Counter
from itertools import permutations

import numpy as np
import pyarrow as pa

from nextstop.checkins.findings import Note
from nextstop.checkins.times.date_spellings import to_days
from nextstop.checkins.validation.columns import Floats
from nextstop.checkins.validation.rules import quoted
from nextstop.checkins.validation.source_file import Mask, SourceFile
from nextstop.errors import NextstopError

_ORDERS = {"dmy": "day/month/year", "mdy": "month/day/year", "ymd": "year/month/day"}
_CLEAR_MAJORITY = 10  # dates that fit only the chosen order, for each that fits only another


def check_date_order(order: str | None) -> str | None:
    if order is not None and order.lower() not in _ORDERS:
        raise NextstopError(f"--date-order cannot be {quoted(order)}. Use dmy (day first), mdy (month first) or ymd.")
    return order and order.lower()


class DateOrder:
    """The one order of a file's dates. Unless it is given, the first dates suggest it and all of them decide."""

    def __init__(self, given: str | None) -> None:
        self.used = given
        self._known = given is not None
        self._fits: Counter[str] = Counter()
        # Dates that fit the first order but not the second, and dates that the two read differently.
        self._only: Counter[tuple[str, str]] = Counter()
        self._first_only: dict[tuple[str, str], str] = {}
        self._first_differing: dict[tuple[str, str], str] = {}

    def days(self, source: SourceFile, texts: pa.Array, written: Floats, unordered: Mask) -> Floats:
        """Days since 1970 for a batch's `unordered` rows, whose three numbers are `written`."""
        days = {name: to_days(*(written[name.index(part)] for part in "ymd")) for name in _ORDERS}
        fits = {name: ~np.isnan(days[name]) for name in _ORDERS}
        self._fits.update({name: int(fits[name].sum()) for name in _ORDERS})
        rows = np.flatnonzero(unordered)
        for one, other in permutations(_ORDERS, 2):
            only, differ = fits[one] & ~fits[other], fits[one] & fits[other] & (days[one] != days[other])
            self._only[one, other] += int(only.sum())
            for among, firsts in ((only, self._first_only), (differ, self._first_differing)):
                if among.any():
                    row = rows[among.argmax()]
                    firsts.setdefault((one, other), f"{source.unit} {source.lines[row]} ({quoted(texts[row])})")
        self.used = self.used or self._ranked()[0]
        return days[self.used]

    def decide(self, name: str) -> tuple[str | None, Note | None]:
        """Return the file's order, and the note that shows why. Call it after the last batch."""
        if self._known or self.used is None:
            return self.used, None
        best, *others = self._ranked()
        for other in others:
            if self._only[other, best] * _CLEAR_MAJORITY > self._only[best, other]:
                raise NextstopError(
                    f"{name}: {self._first_only[best, other]} is {_ORDERS[best]}, but {self._first_only[other, best]} "
                    f"is {_ORDERS[other]}. Write all dates in one order, or give --date-order to leave the others out."
                )
            if (best, other) in self._first_differing and not self._only[best, other]:
                raise NextstopError(
                    f"{name} {self._first_differing[best, other]}: the date could be {_ORDERS[best]} or "
                    f"{_ORDERS[other]}, and no other row settles it. Give --date-order {best} or --date-order {other}."
                )
        proof = self._first_only.get((best, others[0]))
        return best, Note("dates", f"Dates are read as {_ORDERS[best]}, as {proof} shows.") if proof else None

    def _ranked(self) -> list[str]:
        return sorted(_ORDERS, key=lambda name: -self._fits[name])
