import numpy as np
import pytest

from builders import MONDAY_S, checkin, graph_of, place
from nextstop.answers.reasons import reasons
from nextstop.candidates.filters import query_at

BAR, OFFICE = place("bar", private=False), place("office", private=False)
CLOSE = "within 300 m of one of your places"


def reasons_for_the_bar(checkins, hour, **settings):
    graph = graph_of(checkins, **settings)
    query = query_at(graph, "me", MONDAY_S + hour * 3600, 0)
    return reasons(graph, query, np.int32([graph.places.find("bar")]), [0.26])[1][0]


@pytest.mark.parametrize(("hour", "reason"), [(21, "visited 3 times, mostly at this hour"), (9, "visited 3 times")])
def test_visits_are_counted_and_their_hour_is_named_only_when_it_is_the_usual_one(hour, reason):
    assert reasons_for_the_bar([checkin("me", BAR, at) for at in (9, 24 + 20, 48 + 22)], 72 + hour)[0] == reason


def test_visits_beyond_the_window_count_too():
    assert reasons_for_the_bar([checkin("me", BAR, hour) for hour in range(5)], 12, window=2) == ["visited 5 times"]


@pytest.mark.parametrize(
    ("others", "expected"), [(2, []), (3, ["3 other people went here next", "visited by 3 other people"])]
)
def test_a_reason_about_other_people_needs_three_besides_the_user(others, expected):
    people = ["me", *(f"other-{n}" for n in range(others))]
    checkins = [checkin(user, where, hour) for user in people for hour, where in enumerate([OFFICE, BAR, OFFICE])]
    assert reasons_for_the_bar(checkins, 12) == ["visited once", *expected]


def test_one_busy_person_is_not_a_crowd():
    checkins = [checkin("bot", where, hour) for hour, where in enumerate([OFFICE, BAR] * 20)]
    assert reasons_for_the_bar([*checkins, checkin("me", OFFICE, 50)], 51) == [CLOSE, "0.3 km away"]


@pytest.mark.parametrize(("others", "reason"), [(2, "0.3 km away"), (3, "3 people came here from one of your places")])
def test_a_new_place_is_explained_by_three_or_more_who_came_from_any_of_the_users(others, reason):
    gym, park = place("gym", 5, private=False), place("park", 9)
    checkins = [checkin(str(n), where, hour) for n in range(others) for hour, where in enumerate([gym, BAR])]
    assert reasons_for_the_bar([*checkins, checkin("me", gym, 3), checkin("me", park, 4)], 5)[0] == reason
