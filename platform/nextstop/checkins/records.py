"""One check-in and one place, as every layer above the reader sees them."""

import ast
import json
import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple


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


DESCRIBING = Place._fields.index("private")  # the fields before this say what a place is; the rest rule on it
OF_CHECKINS = DESCRIBING + 1  # how many of the fields a check-in can give


class Checkin(NamedTuple):
    """Who was where, when. `place` holds only what this check-in says, so nothing later can leak into it."""

    user_id: str
    place: Place
    time_s: float  # since 1970, UTC
    utc_offset_s: int  # local time minus UTC

    @property
    def time_us(self) -> int:
        return microseconds(self.time_s)

    @property
    def local_time(self) -> datetime:
        return datetime.fromtimestamp(self.time_s, timezone(timedelta(seconds=self.utc_offset_s)))


def microseconds(time_s: float) -> int:
    """Return an instant as the whole number that is stored."""
    return round(time_s * 1e6)


def category_key(category: str) -> str:
    """Spellings that differ only in case or spacing are one category."""
    return " ".join(category.casefold().split())


def unwrapped_category(text: str) -> str:
    """Return the names in a list or an object that JSON or Python wrote out, and any other text as it is.

    >>> [unwrapped_category(text) for text in ("[{'id': 4; 'name': 'Cafe'}]", '["Bar", "Food"]', "[]", "[old] Pub")]
    ['Cafe', 'Bar, Food', '', '[old] Pub']
    """
    if re.match(r"\[\s*[\"'{\]]|\{\s*[\"'}]", text) and len(text) < 20_000:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return (
                    ", ".join(_names_in(parse(re.sub(r";(?= *'\w+':| *\{)", ",", text))))
                    .encode(errors="replace")
                    .decode()
                )
    return text


def _names_in(value: Any) -> list[str]:
    if isinstance(value, dict):
        named = (value[key] for key in ("name", "title", "label", "primary", "main") if isinstance(value.get(key), str))
        value = next(named, list(value.values()))
    if isinstance(value, list):
        return [name for each in value for name in _names_in(each)]
    return [value.strip()] if isinstance(value, str) and value.strip() else []
