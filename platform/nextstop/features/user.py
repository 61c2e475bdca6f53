"""Features from the user's own window: of each place in it, and of the query as a whole."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.query import Query, clipped
from nextstop.graph import schema
from nextstop.graph.schema import DAY_S, HOUR_S, NONE, OUTING_GAP_S, Arrays
from nextstop.numerics.feature_set import FeatureSet
from nextstop.numerics.kernels import inlined, kernel, routine

_DAY_STARTS_S = 4 * HOUR_S  # a night out belongs to the day before

HABIT = FeatureSet(
    visits=1,
    visits_1d=0.03,  # each visit halved for every day since
    visits_7d=0.03,
    visits_30d=0.1,
    visits_today=1,
    recency=0.001,  # 1 / days since the latest visit
    recency_rank=0.01,  # 1 / rank among the user's places, latest first
    is_last=1,
    known_days=1,  # since the earliest visit
    near_hour=0.1,  # visits within three hours of this time of day; the closer, the more they weigh
    near_minute=0.1,  # within 45 minutes
    near_hour_7d=0.03,
    near_hour_this_kind_of_day=0.1,  # both on weekdays, or both at weekends
    near_hour_this_weekday=0.1,
    this_kind_of_day=1,
    this_weekday=1,
    after_last=1,  # moves from the last place to this one
    after_last_7d=0.03,
    after_last_near_hour=0.1,
    after_last_like_gap=0.1,  # ... that took about as long as it has been now
    after_last_two=1,
    after_last_category=1,
    after_like_gap=0.1,  # moves from anywhere that took about as long
    before_last=1,
    in_outing_with_last=1,  # visits shortly after one to the last place, directly or not
    again_like_age=0.1,  # returns after about as long as it has been since the latest visit
)

STATE = FeatureSet(
    gap_minutes=1,  # since the last check-in
    checkins=1,
    checkins_1d=0.03,
    checkins_7d=0.03,
    checkins_30d=0.1,
    checkins_today=1,
    checkins_near_hour=0.1,
    places=1,
    once_visited_7d=0.1,  # the share of recent check-ins at places visited only once
    last_place_own_visits=1,
    last_place_visits=1,
    last_place_people=1,
    last_place_private=1,
    hour_sine=10,  # plus one
    hour_cosine=10,
    weekend=1,
)


# They stand in for everyone's moves where one end is private. Bit `i` of `from_recent` is for the i-th latest place.
OWN_MOVES = np.dtype([("outings_from_last", "i4"), ("outings_to_last", "i4"), ("from_recent", "i4")])


class Habits(NamedTuple):
    """The distinct places of a window, latest first."""

    places: NDArray[np.int32]
    features: NDArray[np.void]  # HABIT
    ages_s: NDArray[np.float64]  # (places, 2): of the latest visit and of the earliest
    moves: NDArray[np.void]  # OWN_MOVES
    values: NDArray[np.float32]  # `features`, as numbers
    row_of: NDArray[np.int32]  # by place: its row here, or NONE


def room_for_habits(visits: int, places: int) -> Habits:
    """Return room to read a window of that many visits, in a graph with that many places."""
    features, rows = HABIT.zeros(visits), np.full(places, NONE, np.int32)
    moves = np.empty(visits, OWN_MOVES)
    return Habits(np.empty(visits, np.int32), features, np.empty((visits, 2)), moves, HABIT.values_of(features), rows)


@inlined
def summarise(graph: Arrays, query: Query, room: Habits, state: np.void) -> Habits:
    """Read the user's window into `room`, and write the query's STATE into zeros. `release` the habits afterwards."""
    count = _read_window(graph, query, room, state)
    return Habits(room.places[:count], room.features, room.ages_s, room.moves, room.values, room.row_of)


@kernel
def release(habits: Habits) -> None:
    for place in habits.places:
        habits.row_of[place] = NONE


@routine
def _read_window(graph: Arrays, query: Query, habits: Habits, state: np.void) -> int:
    window, count, age_s, later_s, later_row = schema.window_of(graph, query.user), 0, 0.0, query.time_s, NONE
    for at in range(len(window) - 1, -1, -1):
        age_s += clipped(later_s - window[at]["time_s"])
        is_outing, later_s = later_s - window[at]["time_s"] < OUTING_GAP_S, window[at]["time_s"]
        place = window[at]["place"]
        row = habits.row_of[place] if habits.row_of[place] != NONE else count
        habit = habits.features[row]
        if row == count:
            count += 1
            habits.places[row], habits.row_of[place], habits.ages_s[row, 0], habits.values[row] = place, row, age_s, 0
            habit["recency"], habit["recency_rank"], habit["is_last"] = DAY_S / (age_s + 60), 1 / count, row == 0
            moves = habits.moves[row]
            moves["outings_from_last"] = moves["outings_to_last"] = moves["from_recent"] = 0
        else:
            habit["again_like_age"] += _alike(habits.ages_s[row, 0], age_s - habits.ages_s[row, 1])
        habits.ages_s[row, 1], habit["known_days"] = age_s, age_s / DAY_S
        if later_row != NONE:
            habits.moves[later_row]["from_recent"] |= 1 << min(row, 30)
            habits.moves[later_row]["outings_from_last"] += is_outing and row == 0
            habits.moves[row]["outings_to_last"] += is_outing and later_row == 0
        later_row = row
        _add_visit(window, at, query, age_s, habit)
        _add_moves(window, at, query, age_s, habits.ages_s[0, 0], habit)
    _describe_query(graph, query, habits, count, state)
    return count


@kernel
def _add_visit(window: NDArray[np.void], at: int, query: Query, age_s: float, habit: np.void) -> None:
    local_s = window[at]["time_s"] + window[at]["utc_offset_s"]
    weekday, today = schema.weekday_of(local_s), schema.weekday_of(query.local_s)
    same_kind, near_hour = (weekday >= 5) == (today >= 5), _near_hour(window[at], query, 3.0)
    habit["visits"] += 1
    habit["visits_1d"] += _decayed(age_s, 1.0)
    habit["visits_7d"] += _decayed(age_s, 7.0)
    habit["visits_30d"] += _decayed(age_s, 30.0)
    habit["visits_today"] += age_s <= query.local_s - _day_start_s(query.local_s)
    habit["near_hour"] += near_hour
    habit["near_minute"] += _near_hour(window[at], query, 0.75)
    habit["near_hour_7d"] += near_hour * _decayed(age_s, 7.0)
    habit["near_hour_this_kind_of_day"] += near_hour * same_kind
    habit["near_hour_this_weekday"] += near_hour * (weekday == today)
    habit["this_kind_of_day"] += same_kind
    habit["this_weekday"] += weekday == today


@kernel
def _add_moves(window: NDArray[np.void], at: int, query: Query, age_s: float, gap_s: float, habit: np.void) -> None:
    last = window[-1]
    habit["before_last"] += at + 1 < len(window) and window[at + 1]["place"] == last["place"]
    if at == 0:
        return
    before = window[at - 1]
    like_gap = _alike(gap_s, clipped(window[at]["time_s"] - before["time_s"]))
    habit["after_like_gap"] += like_gap
    habit["after_last_category"] += before["category"] == last["category"] and last["category"] != NONE
    if before["place"] == last["place"]:
        habit["after_last"] += 1
        habit["after_last_7d"] += _decayed(age_s, 7.0)
        habit["after_last_near_hour"] += _near_hour(window[at], query, 3.0)
        habit["after_last_like_gap"] += like_gap
        habit["after_last_two"] += at > 1 and window[at - 2]["place"] == window[-2]["place"]
    for earlier in range(at - 1, max(at - 6, -1), -1):
        if (
            window[earlier]["place"] == last["place"]
            and window[at]["time_s"] - window[earlier]["time_s"] < OUTING_GAP_S
        ):
            habit["in_outing_with_last"] += 1
            break


@kernel
def _describe_query(graph: Arrays, query: Query, habits: Habits, count: int, state: np.void) -> None:
    angle = 2 * math.pi * (query.local_s % DAY_S) / DAY_S
    state["hour_sine"], state["hour_cosine"] = 1 + math.sin(angle), 1 + math.cos(angle)
    state["weekend"] = schema.weekday_of(query.local_s) >= 5
    if count == 0:
        return
    for row in range(count):
        habit = habits.features[row]
        state["checkins"] += habit["visits"]
        state["checkins_1d"] += habit["visits_1d"]
        state["checkins_7d"] += habit["visits_7d"]
        state["checkins_30d"] += habit["visits_30d"]
        state["checkins_today"] += habit["visits_today"]
        state["checkins_near_hour"] += habit["near_hour"]
        state["once_visited_7d"] += habit["visits_7d"] * (habit["visits"] == 1)
    last = habits.places[0]
    state["once_visited_7d"] /= state["checkins_7d"]
    state["gap_minutes"], state["places"] = habits.ages_s[0, 0] / 60, count
    state["last_place_own_visits"] = habits.features[0]["visits"]
    state["last_place_visits"], state["last_place_people"] = graph.places[last]["visits"], graph.places[last]["people"]
    state["last_place_private"] = graph.places[last]["privacy"] == schema.PRIVATE


@kernel
def _day_start_s(local_s: float) -> float:
    return math.floor((local_s - _DAY_STARTS_S) / DAY_S) * DAY_S + _DAY_STARTS_S


@kernel
def _decayed(age_s: float, half_life_days: float) -> float:
    return math.exp(-age_s / (half_life_days * DAY_S) * math.log(2))


@kernel
def _near_hour(visit: np.void, query: Query, width_hours: float) -> float:
    """1 for a visit at the query's time of day, falling to 0 at `width_hours` from it."""
    days = (visit["time_s"] + visit["utc_offset_s"] - query.local_s) / DAY_S
    return max(0.0, 1 - abs(days - math.floor(days + 0.5)) * 24 / width_hours)


@kernel
def _alike(a_s: float, b_s: float) -> float:
    """1 for equal spans of time, and a quarter when one is twice the other. Minutes do not count."""
    return ((min(a_s, b_s) + 300) / (max(a_s, b_s) + 300)) ** 2
