"""Opening hours, in OpenStreetMap's syntax."""

import functools
import re
from datetime import datetime, timedelta

from opening_hours import OpeningHours, validate

from nextstop.checkins.records import Place
from nextstop.checkins.times.local_time import parse_moment

EXAMPLE = "Mo-Fr 09:00-18:00; Sa 10:00-14:00"
_DEPENDS_ON_POSITION = re.compile("PH|SH|sun(rise|set)|dawn|dusk")


def is_readable(hours: str) -> bool:
    """Return whether text is in the syntax.

    >>> is_readable("Mo-Sa 18:00-02:00"), is_readable("9am till late")
    (True, False)
    """
    return validate(hours)


def is_closed(place: Place, time_s: float) -> bool:
    """Return whether a place's hours say that it is closed at an instant, by its own clock."""
    if not place.opening_hours:
        return False
    position = place.latitude, place.longitude
    local = datetime(1970, 1, 1) + timedelta(seconds=sum(parse_moment(time_s, *position)))
    needs_position = _DEPENDS_ON_POSITION.search(place.opening_hours)  # which loads 100 MB of borders and holidays
    return _parsed(place.opening_hours, position if needs_position else None).is_closed(local)


@functools.lru_cache(maxsize=1 << 14)
def _parsed(hours: str, position: tuple[float, float] | None) -> OpeningHours:
    return OpeningHours(hours, coords=position)
