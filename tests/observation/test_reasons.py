import pytest

from builders import MONDAY_S, checkin, graph_of, place
from nextstop.observation.config import CandidatesConfig
from nextstop.observation.observer import look, query_at
from nextstop.observation.reasons import reasons
from nextstop.representation.vectors import Vectors

BAR = place("bar", private=False)


def reasons_for_the_bar(checkins, hour, **settings):
    graph = graph_of(checkins, **settings)
    query = query_at(graph, "me", MONDAY_S + hour * 3600, 0)
    facts = look(graph, Vectors(2), query, CandidatesConfig())
    return reasons(graph, query, facts, (facts.candidates == graph.places.find("bar")).nonzero()[0], [0.26])[0]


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
    checkins = [checkin(user, where, hour) for user in people for hour, where in enumerate(["office", BAR, "office"])]
    assert reasons_for_the_bar(checkins, 12) == ["visited once", *expected]


def test_one_busy_person_is_not_a_crowd():
    checkins = [checkin("bot", where, hour) for hour, where in enumerate(["office", BAR] * 20)]
    assert reasons_for_the_bar([*checkins, checkin("me", "office", 50)], 51) == ["0.3 km away"]
