"""One check-in and one place, as every layer above the reader sees them."""

from datetime import datetime, timedelta, timezone
from typing import NamedTuple


class Place(NamedTuple):
    """What is said about a place. `None` means "not said"."""

    poi_id: str
    latitude: float | None = None
    longitude: float | None = None
    category: str | None = None
    name: str | None = None
    zone: str | None = None
    private: bool | None = None
    closed: bool | None = None
    opening_hours: str | None = None  # in OpenStreetMap's syntax
    suggest: bool | None = None


class Checkin(NamedTuple):
    """Who was where, when. `place` holds only what this check-in says, so nothing later can leak into it."""

    user_id: str
    place: Place
    time_s: float  # since 1970, UTC
    utc_offset_s: int  # local time minus UTC

    @property
    def local_time(self) -> datetime:
        return datetime.fromtimestamp(self.time_s, timezone(timedelta(seconds=self.utc_offset_s)))


def category_key(category: str) -> str:
    """Spellings that differ only in case or spacing are one category."""
    return " ".join(category.casefold().split())
