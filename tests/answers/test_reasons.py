import numpy as np
import pytest

from builders import MONDAY_S, checkin, graph_of, place
from nextstop.answers.reasons import explained
from nextstop.candidates.query import query_at

BAR, CAFE = place("bar", private=False), place("cafe", private=False, name="Rosa's")


def reasons_for_the_bar(checkins, hour, km=5.0, **settings):
    graph = graph_of(checkins, **settings)
    query = query_at(graph, "me", MONDAY_S + hour * 3600, 0)
    bar = graph.places.find("bar")
    graph.edit(place("bar", km))  # after the query has taken its origin
    return explained(graph, query, np.int32([bar])).reasons[0]


@pytest.mark.parametrize(("hour", "ending"), [(21, ", mostly at this hour"), (9, "")])
def test_visits_are_counted_and_their_hour_is_named_only_when_it_is_the_usual_one(hour, ending):
    checkins = [checkin("me", BAR, at) for at in (9, 24 + 20, 48 + 22)]
    assert reasons_for_the_bar(checkins, 72 + hour) == [f"you have visited 3 times{ending}"]


def test_visits_beyond_the_window_count_too():
    checkins = [checkin("me", BAR, hour) for hour in range(5)]
    assert reasons_for_the_bar(checkins, 12, window=2) == ["you have visited 5 times"]


@pytest.mark.parametrize(
    ("others", "hour", "expected"),
    [
        (2, 12, []),
        (3, 12, ["3 other people came here after Rosa's", "3 other people have been here"]),
        (3, 100, ["3 other people have been here"]),  # by then they are not coming from there
    ],
)
def test_a_reason_about_other_people_needs_three_besides_the_user(others, hour, expected):
    people = ["me", *(f"other-{n}" for n in range(others))]
    checkins = [checkin(user, where, at) for user in people for at, where in enumerate([CAFE, BAR, CAFE])]
    assert reasons_for_the_bar(checkins, hour) == ["you have visited once", *expected]


@pytest.mark.parametrize(
    ("hour", "km", "expected"),
    [
        (51, 0.26, "4 minutes' walk away"),
        (51, 0.02, "right by you"),
        (60, 0.26, "close to Rosa's, where you have been"),
    ],
)
def test_one_busy_person_is_not_a_crowd_and_a_walk_starts_only_where_the_user_still_is(hour, km, expected):
    checkins = [checkin("bot", where, at) for at, where in enumerate([CAFE, BAR] * 20)]
    assert reasons_for_the_bar([*checkins, checkin("me", CAFE, 50)], hour, km) == [expected]


@pytest.mark.parametrize(
    ("others", "category", "reason"),
    [
        (2, "Gym", "somewhere new for you"),
        (3, "Gym", "people who go to Apex come here too"),
        (3, "Clinic", "people who go to your places come here too"),
    ],
)
def test_three_who_came_from_a_place_of_the_users_explain_a_new_one_but_no_clinic_is_named(others, category, reason):
    own, park = place("own", 5, private=False, name="Apex", category=category), place("park", 9)
    checkins = [checkin(str(n), where, hour) for n in range(others) for hour, where in enumerate([own, BAR])]
    assert reasons_for_the_bar([*checkins, checkin("me", own, 3), checkin("me", park, 4)], 5, 0)[0] == reason


@pytest.mark.parametrize(("category", "is_said"), [("Bar", True), ("Clinic", False)])
def test_a_habit_of_medical_visits_is_no_reason(category, is_said):
    checkins = [checkin("other", BAR._replace(category=category), 0)]
    checkins += [checkin("me", place(str(n), 9, category=category), n) for n in range(3)]
    assert ("you often go to places of this kind" in reasons_for_the_bar(checkins, 50)) == is_said
