"""What a valid check-in is, and the causes for which one is refused. Files and live check-ins share them.

A check here takes one number or a NumPy array, so that `values` and `columns` apply the same one.
"""

import time
from decimal import Decimal
from enum import Enum
from typing import Any

import numpy as np

MAX_ID_CHARS = 256
MAX_TEXT_CHARS = 1000
MAX_LISTED = 1000  # ids or categories in one option
MAX_LINE_CHARS = 1 << 20
MAX_JSON_BYTES, MAX_OBJECT_BYTES = 1 << 30, 32 << 20  # of an array, and of an object that is not on a line of its own
MAX_WORKBOOK_BYTES = 512 << 20  # unpacked
MAX_DEPTH, MAX_COLUMNS = 32, 10_000  # of JSON's objects within objects, and of their keys
MAX_REJECTED_SHARE = 0.01
EARLIEST_S = 365 * 86_400  # 1971: a date in 1970 is a clock that was never set
MAX_AHEAD_S = 300  # devices' clocks run a little fast
MAX_OFFSET_S = 14 * 3600  # Kiritimati's
BATCH_ROWS, BLOCK_CHARS = 1 << 16, MAX_LINE_CHARS  # read at a time; no result depends on them

NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?$"
NUMBER_SIGNS = {",": ".", "\N{MINUS SIGN}": "-"}  # and what each is read as
FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero"), True)
FLAGS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso"), False)
# What databases, R and spreadsheets write in an empty cell. Only optional columns read them so: `NA` is a valid id.
EMPTY_MARKS = frozenset(("", "null", "NULL", "None", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "\\N"))
NO_IDS = frozenset(("", "\\N", "NULL", "(null)", "<null>", "#N/A", "<NA>", "NaN"))  # those that nobody is called
NESTED = "\x1e"  # goes before the JSON of a list or an object, to tell it from text. It is trimmed as a space is


class Cause(Enum):
    """Why a row is left out, and what to do about it."""

    FIELD_COUNT = "wrong number of fields", "Quote values that hold the separator, and check that the file is whole."
    NOT_AN_OBJECT = "not a JSON object", "Write one whole object on each line, and check that the file is whole."
    NESTED = "a list or an object in place of a value", "Name the value within it, as in --column user_id=user.id."
    NO_ID = "empty id", "Give every row its ids."
    LONG_ID = f"id over {MAX_ID_CHARS} characters", "Use shorter ids."
    INEXACT_ID = "id that is neither text nor an exact whole number", "Store ids as text."
    CARRIAGE_RETURN = "id with a carriage return, which CSV does not keep", "Use an id without one."
    LONG_TEXT = f"text over {MAX_TEXT_CHARS:,} characters", "Shorten it."
    NOT_TEXT = "not valid text", "Give it as Unicode text."
    NOT_A_FLAG = "neither true nor false", "Write true or false, or leave it empty."
    NO_POSITION = "no position", "Give latitude and longitude, in the row or in a catalogue of places (--places)."
    HALF_POSITION = "only one of latitude and longitude", "Give both."
    NOT_A_NUMBER = "coordinate that is not a number", "Write decimal degrees, such as -74.0026."
    LATITUDE = "latitude outside -90 to 90", "Write decimal degrees, and check that longitude is not in its place."
    LONGITUDE = "longitude outside -180 to 180", "Write decimal degrees, negative in the west."
    NULL_ISLAND = "position 0,0", "Devices report it when they have no fix: give the real position, or none."
    FAR_FROM_PLACE = "far from the private place that has this id", "Make the ids of places unique across users."
    NO_TIME = "empty timestamp", "Give every row a date and time."
    UNREADABLE_TIME = "unreadable timestamp", "Write ISO 8601, such as 2024-03-01T18:30:00-05:00, or epoch seconds."
    IMPOSSIBLE_TIME = "impossible date or time", "Correct it, or check the order of day and month (--date-order)."
    TOO_EARLY = "time in 1970 or before", "Give the real time. In a spreadsheet, format the column as date and time."
    FUTURE = "time in the future", "Check the clock that recorded it, and its time zone (--timezone)."
    BAD_OFFSET = "unreadable UTC offset", "Write minutes east of UTC, such as -240, or -04:00."

    def __init__(self, reason: str, remedy: str) -> None:
        self.reason = reason
        self.remedy = remedy


DEGREES = {"latitude": (90, Cause.LATITUDE), "longitude": (180, Cause.LONGITUDE)}  # the limit, and the cause beyond it


def is_null_island(latitude: Any, longitude: Any) -> Any:
    """Return whether a position is 0,0."""
    return (latitude == 0) & (longitude == 0)


def is_exact_id(number: Any) -> Any:
    """Return whether a float is a whole number that its type holds without rounding."""
    return (abs(number) < 2.0 ** (np.finfo(getattr(number, "dtype", float)).nmant + 1)) & (number == np.rint(number))


def is_offset(offset_s: Any) -> Any:
    """Return whether a clock on Earth can be that far from UTC."""
    return abs(offset_s) <= MAX_OFFSET_S


def time_faults(time_s: Any) -> tuple[tuple[Cause, Any], ...]:
    """Return each cause for which an instant is out of range, with whether it holds."""
    return (Cause.TOO_EARLY, time_s < EARLIEST_S), (Cause.FUTURE, time_s > time.time() + MAX_AHEAD_S)


def as_text(value: object) -> str:
    """Return the text of a value in a column of texts. A typed 7.0 is `7`."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    text = str(value).encode(errors="replace").decode()
    if isinstance(value, Decimal) and value == value.to_integral_value() and value.adjusted() < MAX_ID_CHARS:
        return f"{value.to_integral_value():f}"
    return text.removesuffix(".0") if isinstance(value, float | np.floating) else text


def quoted(value: object) -> str:
    """Return a user's value as a message shows it: short, and with no character that a terminal would act on."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:39] + "…")
