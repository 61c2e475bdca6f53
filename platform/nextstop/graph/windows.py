"""Every user's latest visits, oldest first, in one array that kernels can reach."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.graph.id_index import with_row
from nextstop.numerics.kernels import direct, inlined, kernel

VISIT = np.dtype(
    [
        ("time_s", "f8"),
        ("stream_day", "f8"),  # see `schema.CLOCK`
        ("place", "i4"),
        ("category", "i4"),  # the place's when the visit was counted, so that it is taken off the same counts
        ("utc_offset_s", "i4"),
    ],
    align=True,
)
# A window lies from `start` to `stop`, and may grow or slide between `low` and `high`.
SPAN = np.dtype([("low", "i8"), ("start", "i8"), ("stop", "i8"), ("high", "i8")])
USAGE = np.dtype([("visits", "i8"), ("longest", "i8")])


class Windows(NamedTuple):
    spans: NDArray[np.void]  # by user
    visits: NDArray[np.void]
    usage: NDArray[np.void]  # one record


def build(lengths: NDArray[np.int64], visits: NDArray[np.void]) -> Windows:
    """Return the windows that have these lengths, by user, and these visits, end to end."""
    spans = np.zeros(len(lengths), SPAN)
    spans["stop"] = lengths.cumsum()
    spans["start"] = spans["stop"] - lengths
    return rebuilt(Windows(spans, visits, np.zeros(1, USAGE)))


def rebuilt(windows: Windows) -> Windows:
    """Return the same windows, without the space that they have moved out of, and with new room to grow."""
    lengths = lengths_of(windows)
    room = int(lengths.sum()) * 2 + 4 * int(lengths.max(initial=0)) + 1024  # memory is not taken until it is written
    new = Windows(np.zeros(len(lengths), SPAN), np.zeros(room, VISIT), np.zeros(1, USAGE))
    _copy_all(windows, new)
    return new


def with_user(windows: Windows, user: int) -> Windows:
    return windows._replace(spans=with_row(windows.spans, user))


def lengths_of(windows: Windows) -> NDArray[np.int64]:
    return windows.spans["stop"] - windows.spans["start"]


def joined(windows: Windows) -> NDArray[np.void]:
    """Return a copy of all visits, in order of user and then of time."""
    lengths = lengths_of(windows)
    shifts = windows.spans["start"] - (lengths.cumsum() - lengths)
    return windows.visits.take(np.arange(lengths.sum()) + shifts.repeat(lengths))


def last_times_s(windows: Windows) -> NDArray[np.float64]:
    """Return the time of each user's latest visit, or NaN for a row that is free."""
    return np.where(lengths_of(windows), windows.visits["time_s"][windows.spans["stop"] - 1], np.nan)


@inlined
def of(windows: Windows, user: int) -> NDArray[np.void]:
    """Return a view of a window, which holds until the graph next changes. A negative row has an empty one."""
    start, stop = _bounds(windows, user)
    return windows.visits[start:stop]


@direct
@kernel
def is_crowded(windows: Windows) -> bool:
    """Return whether the windows must be rebuilt before the next visit."""
    return len(windows.visits) - windows.usage[0]["visits"] < _room_for(windows.usage[0]["longest"])


@kernel
def open_gap(windows: Windows, user: int, at: int) -> None:
    """Make a window one longer, with the visit at `at` yet to be written."""
    span, usage = windows.spans[user], windows.usage[0]
    length = span["stop"] - span["start"]
    if span["stop"] == span["high"]:
        if span["start"] - span["low"] <= length // 8:  # too little room to be worth sliding back
            span["low"] = usage["visits"]
            span["high"] = usage["visits"] = span["low"] + _room_for(length)
        _move(windows.visits[span["start"] : span["stop"]], windows, span)
    for index in range(span["stop"], span["start"] + at, -1):
        windows.visits[index] = windows.visits[index - 1]
    span["stop"] += 1
    usage["longest"] = max(usage["longest"], length + 1)


@kernel
def _bounds(windows: Windows, user: int) -> tuple[int, int]:
    return (windows.spans[user]["start"], windows.spans[user]["stop"]) if user >= 0 else (0, 0)


@kernel
def _room_for(length: int) -> int:
    return length + length // 4 + 4


@kernel
def _move(visits: NDArray[np.void], windows: Windows, span: np.void) -> None:
    span["start"], span["stop"] = span["low"], span["low"] + len(visits)
    for at in range(len(visits)):
        windows.visits[span["low"] + at] = visits[at]


@kernel
def _copy_all(old: Windows, new: Windows) -> None:
    usage = new.usage[0]
    for user in range(len(new.spans)):
        span, visits = new.spans[user], of(old, user)
        span["low"] = usage["visits"]
        span["high"] = usage["visits"] = span["low"] + len(visits) + len(visits) // 4
        usage["longest"] = max(usage["longest"], len(visits))
        _move(visits, new, span)
