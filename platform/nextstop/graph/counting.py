"""Kernels that put a visit's edges into the graph and take them out again.

Both directions run the same code with opposite signs, so every count is a sum over the visits now in users' windows.
A move to or from a private place is in no count, so nothing that reads the counts can tell one person of another's.
"""

import math

import numpy as np
from numpy.typing import NDArray

from nextstop.graph import adjacency, schema, windows
from nextstop.graph.geometry import CUBE_KM, cube_at, cube_id
from nextstop.graph.schema import DAY_S, FORMER, HALF_LIVES_DAYS, NONE, Arrays
from nextstop.numerics.kernels import direct, kernel, routine

LONGEST_SILENCE_DAYS = 3.0  # a longer pause of the whole stream ages popularity no more than this
_MOVES_AT_ONCE = 12  # each may add five members to the lists, which have room for 64 between two checks
_EPOCH_DAYS = 256.0  # how far the clock may run ahead of the epoch; 2 ** 256 is well within a float


@direct
@kernel
def admit(graph: Arrays, user: int, place: int, time_s: float, utc_offset_s: int) -> None:
    """Count a check-in that `is_news`, at its place by time."""
    old = schema.window_of(graph, user)
    at, stream_day = position_for(old, place, time_s), _stamp(graph, time_s)
    graph.position[0] += 1
    if at == 0 and len(old) == graph.longest_window:
        _remember(graph, user, place)
        note_regular(graph, user, place, old)
        return
    _count_move(graph, old, at, -1, NONE)
    windows.open_gap(graph.windows, user, at)
    new = schema.window_of(graph, user)
    new[at]["time_s"], new[at]["stream_day"], new[at]["utc_offset_s"] = time_s, stream_day, utc_offset_s
    new[at]["place"], new[at]["category"] = place, graph.places[place]["category"]
    _count_visit(graph, user, new, at, 1)
    _count_move(graph, new, at, 1, at + 1)
    _count_move(graph, new, at + 1, 1, NONE)
    note_regular(graph, user, place, new)
    if len(new) > graph.longest_window:
        _remember(graph, user, new[0]["place"])
        drop_oldest(graph, user)


@direct
@kernel
def is_next(graph: Arrays, user: int, place: int, time_s: float) -> bool:
    """Return whether a check-in is new, and its user has no later one."""
    window = schema.window_of(graph, user)
    return not len(window) or (time_s >= window[-1]["time_s"] and not is_duplicate(graph, user, place, time_s))


@direct
@kernel
def is_duplicate(graph: Arrays, user: int, place: int, time_s: float) -> bool:
    """Return whether the user's window has this very check-in."""
    return position_for(schema.window_of(graph, user), place, time_s) == NONE


@direct
@kernel
def is_news(graph: Arrays, user: int, place: int, time_s: float) -> bool:
    """Return false for a duplicate, and for what may be one: a check-in at a former place, before a full window."""
    if is_next(graph, user, place, time_s):
        return True
    window = schema.window_of(graph, user)
    is_before = len(window) >= graph.longest_window and time_s <= window[0]["time_s"]
    return not (
        is_duplicate(graph, user, place, time_s) or (is_before and schema.count(graph, FORMER, user, place) > 0)
    )


@direct
@kernel
def needs_tending(graph: Arrays) -> bool:
    """Return whether the graph must be given room, or have its unsettled places settled, before its next step."""
    is_crowded = adjacency.is_crowded(graph.adjacency) or windows.is_crowded(graph.windows)
    return is_crowded or len(schema.ranked(graph, schema.UNSETTLED, 0)) > 0


@kernel
def note_regular(graph: Arrays, user: int, place: int, window: NDArray[np.void]) -> None:
    if not graph.places[place]["has_regular"] and schema.is_regular(graph, user, place, window):
        graph.places[place]["has_regular"] = True
        reindex(graph, place)


@kernel
def _stamp(graph: Arrays, time_s: float) -> float:
    """Move the clock on to a check-in's time, if that is later, and return the check-in's day of the stream."""
    clock = graph.clock[0]
    days = (time_s - clock["time_s"]) / DAY_S
    if days <= 0:
        return clock["stream_day"] + days
    clock["time_s"] = time_s
    clock["stream_day"] += min(days, LONGEST_SILENCE_DAYS)
    for scale in range(len(HALF_LIVES_DAYS)):
        clock["decay"][scale] = 2.0 ** ((clock["epoch_day"] - clock["stream_day"]) / HALF_LIVES_DAYS[scale])
    if clock["stream_day"] > clock["epoch_day"] + _EPOCH_DAYS:
        for scale in range(len(HALF_LIVES_DAYS)):
            for place in range(len(graph.places)):
                graph.places[place]["recent"][scale] = schema.recent_visits(graph, place, scale)
            clock["decay"][scale] = 1.0
        clock["epoch_day"] = clock["stream_day"]
    return clock["stream_day"]


@kernel
def position_for(window: NDArray[np.void], place: int, time_s: float) -> int:
    """Return where a visit belongs in a window, or NONE if it is there already."""
    at = len(window)
    while at and window[at - 1]["time_s"] > time_s:
        at -= 1
    for i in range(at - 1, -1, -1):
        if window[i]["time_s"] < time_s:
            break
        if window[i]["place"] == place:
            return NONE
    return at


@direct
@kernel
def drop_oldest(graph: Arrays, user: int) -> None:
    """Take a user's oldest visit out of their window, with all of its edges: DRPR's exit mechanism."""
    window = schema.window_of(graph, user)
    _count_move(graph, window, 1, -1, NONE)
    _count_visit(graph, user, window, 0, -1)
    graph.windows.spans[user]["start"] += 1


@direct
@kernel
def take_back(graph: Arrays, user: int, at: int) -> None:
    """Take any visit out of a window, with all of its edges. The visits on either side of it become one move."""
    window = schema.window_of(graph, user)
    _count_move(graph, window, at + 1, -1, NONE)
    _count_move(graph, window, at, -1, at + 1)
    _count_visit(graph, user, window, at, -1)
    for index in range(at, len(window) - 1):
        window[index] = window[index + 1]
    graph.windows.spans[user]["stop"] -= 1
    _count_move(graph, schema.window_of(graph, user), at, 1, NONE)


@kernel
def _remember(graph: Arrays, user: int, place: int) -> None:
    """Note a visit that is outside the window. When the user has too many former places, the least visited goes."""
    former = schema.ranked(graph, schema.FORMER, user)
    if len(former) >= graph.former_places and not schema.count(graph, schema.FORMER, user, place):
        forget_former(graph, user)
    graph.places[place]["visitors"] += not schema.has_visited(graph, user, place)
    _add(graph, schema.FORMER, user, place, 1)
    reindex(graph, place)


@kernel
def forget_former(graph: Arrays, user: int) -> None:
    """Forget the user's least visited former place."""
    last = schema.ranked(graph, schema.FORMER, user)[-1]
    forget_visits(graph, user, last["member"], last["count"])


@kernel
def forget_visits(graph: Arrays, user: int, place: int, visits: int) -> None:
    """Forget some of a user's former visits to a place."""
    _add(graph, schema.FORMER, user, place, -visits)
    graph.places[place]["visitors"] -= not schema.has_visited(graph, user, place)
    reindex(graph, place)


@routine
def reindex(graph: Arrays, place: int) -> None:
    """Bring the indexes up to date with a place's popularity, privacy and closure."""
    record, is_private = graph.places[place], schema.is_private(graph, place)
    if record["shared"] == is_private and not schema.count(graph, schema.UNSETTLED, 0, place):
        _add(graph, schema.UNSETTLED, 0, place, 1)
    wanted = record["people"] + 1 if record["open"] and not is_private else 0
    change = wanted - record["indexed_as"]
    if change == 0:
        return
    record["indexed_as"] = wanted
    if not graph.has_paths:
        return
    _add(graph, schema.ANYWHERE, 0, place, change)
    _add(graph, schema.IN_ZONE, record["zone"], place, change)
    if record["category"] != NONE:
        _add(graph, schema.IN_CATEGORY, record["category"], place, change)
    for level in range(len(CUBE_KM)):
        x, y, z = cube_at(level, schema.point_of(graph, place), 0.0)
        _add(graph, schema.IN_CUBE, cube_id(level, x, y, z), place, change)


@direct
@kernel
def pop_unsettled(graph: Arrays) -> int:
    """Take a place whose `shared` is out of date off the list of those. Return NONE if there is none."""
    unsettled = schema.ranked(graph, schema.UNSETTLED, 0)
    for at in range(len(unsettled) - 1, -1, -1):
        place = unsettled[at]["member"]
        _add(graph, schema.UNSETTLED, 0, place, -1)
        if graph.places[place]["shared"] == schema.is_private(graph, place):
            return place
    return NONE


@direct
@kernel
def count_moves_at(graph: Arrays, user: int, place: int, sign: int, start: int) -> int:
    """Count some of a user's moves to and from a place, from `start` on. Return where to go on, or 0 at the end."""
    window, counted = schema.window_of(graph, user), 0
    for at in range(start, len(window)):
        if window[at - 1]["place"] == place or window[at]["place"] == place:
            if counted == _MOVES_AT_ONCE:
                return at
            _count_move(graph, window[: at + 1], at, sign, NONE)  # of equal moves, the first counts the person
            counted += 1
    return 0


@kernel
def _count_visit(graph: Arrays, user: int, window: NDArray[np.void], at: int, sign: int) -> None:
    visit = window[at]
    place, record = visit["place"], graph.places[visit["place"]]
    local_s = visit["time_s"] + visit["utc_offset_s"]
    record["visits"] += sign
    record["by_hour"][schema.hour_of(local_s)] += sign
    record["weekend_visits"] += sign * (schema.weekday_of(local_s) >= 5)
    for scale in range(len(HALF_LIVES_DAYS)):
        weight = 2.0 ** ((visit["stream_day"] - graph.clock[0]["epoch_day"]) / HALF_LIVES_DAYS[scale])
        record["recent"][scale] = record["recent"][scale] + sign * weight if record["visits"] else 0.0
    if visit["category"] != NONE:
        graph.categories[visit["category"]]["visits"] += sign
        graph.categories[visit["category"]]["by_hour"][schema.hour_of(local_s)] += sign
    if graph.has_paths:
        _add(graph, schema.ON_DAY, math.floor(visit["stream_day"]), place, sign)
    if _add(graph, schema.VISITED_BY, place, user, sign) == max(sign, 0):  # the user's first visit, or their last
        record["people"] += sign
        record["visitors"] += sign * (schema.count(graph, schema.FORMER, user, place) == 0)
        reindex(graph, place)


@routine
def _count_move(graph: Arrays, window: NDArray[np.void], at: int, sign: int, uncounted: int) -> None:
    """Count the move that ends in `window[at]`, if there is one. All others are counted but that to `uncounted`."""
    if not (graph.has_paths and 0 < at < len(window)):
        return
    start, end = window[at - 1], window[at]
    if not (graph.places[start["place"]]["shared"] and graph.places[end["place"]]["shared"]):
        return
    _add(graph, schema.ALSO_VISIT, start["place"], end["place"], sign)
    if end["time_s"] - start["time_s"] < schema.OUTING_GAP_S:
        _add(graph, schema.ALSO_VISIT_OUTING, start["place"], end["place"], sign)
    if start["category"] != NONE and end["category"] != NONE:
        _add(graph, schema.NEXT_CATEGORY, start["category"], end["category"], sign)
    for i in range(1, len(window)):
        same = window[i]["place"] == end["place"] and window[i - 1]["place"] == start["place"]
        if same and i != at and i != uncounted:
            return
    _add(graph, schema.ALSO_VISIT_PEOPLE, start["place"], end["place"], sign)
    _add(graph, schema.REACHED_FROM, end["place"], start["place"], sign)


@kernel
def _add(graph: Arrays, relation: int, owner: int, member: int, change: int) -> int:
    return adjacency.add(graph.adjacency, schema.key(relation, owner), member, change)
