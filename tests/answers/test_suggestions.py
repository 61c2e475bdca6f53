from collections import Counter

import pytest

from builders import MONDAY_S, checkin, ids, place, quick_config, town
from nextstop import Recommender
from nextstop.learning import Agent

DAY = 24


def suggested(model, user_id="me", hour=100 * DAY + 12, **options):
    return ids(model.recommend(user_id, at=MONDAY_S + hour * 3600, suggest=True, **options))


def public(poi_id, north_km=0.0, **columns):
    return place(poi_id, north_km, private=False, **columns)


LEFT_OUT = "Office", "High School", "Subway", "Road", "Parking", "Bank", "Government Building", "Hospital", "Church"


def test_only_places_to_go_out_to_are_suggested():
    places = [public(name, category=name) for name in (*LEFT_OUT, "Home (private)", "Bar", "Pottery")]
    places += [
        public(name, name=name)
        for name in ("Penn Station", "John F. Kennedy International", "St. Mary's Hospital", "Joe's Pizza - 8th Street")
    ]
    assert set(suggested(town(places=places))) == {"Bar", "Pottery", "Joe's Pizza - 8th Street"}


def test_the_catalogue_wins_over_the_category_and_settings_change_the_table():
    places = [public("dome", category="Church", suggest=True), public("dive", category="Bar", suggest=False)]
    places += [public(name, category=name) for name in ("Bank", "Subway", "Casino")]
    agent = Agent.untrained(quick_config(suggest__leave_out=["transit"], privacy__kinds={"transit": ["Casino"]}))
    for each in places:
        agent.apply(each)
    assert set(suggested(Recommender(agent))) == {"dome", "Bank"}


def test_without_categories_a_users_routine_their_last_place_and_possible_homes_are_left_out():
    desk, treat, last, friends = public("desk"), public("treat"), public("last"), place("friend's")
    checkins = [checkin("me", desk, day * DAY + 12) for day in range(20)]
    checkins += [checkin("me", where, 20 * DAY + 11 + n / 2) for n, where in enumerate([treat, friends, last])]
    model = town(checkins)
    assert suggested(model) == ["treat"]
    assert set(suggested(model, "someone else")) == {"desk", "treat", "last"}


def test_a_place_is_closed_by_its_hours_or_else_by_when_people_go_to_it_and_to_its_kind():
    museum, club = public("museum", category="Museum"), public("club", category="Bar")
    checkins = [checkin(str(n), where, hour) for n in range(60) for where, hour in ((club, 3), (museum, 14))]
    listed = [public("new museum", category="Museum"), public("night museum", category="Museum", opening_hours="24/7")]
    model = town(checkins, [*listed, public("shut club", category="Bar", opening_hours="off")])
    # The check-ins were made at UTC, which a time with that offset asks by.
    night, day = (ids(model.recommend("me", at=f"2024-02-01T{at}+00:01", suggest=True)) for at in ("03:30", "14:00"))
    assert set(night) == {"club", "night museum"}
    assert set(day) == {"museum", "new museum", "night museum"}


@pytest.mark.parametrize(("options", "most"), [({}, 3), ({"category": ["0", "1"]}, 5), ({"category": "0"}, 10)])
def test_at_most_three_of_ten_share_a_category_unless_few_are_asked_for(options, most):
    places = [public(f"{n // 150} {n}", n / 100, category=str(n // 150)) for n in range(750)]
    found = suggested(town(places=places), k=20, near=(40, -74), **options)
    assert len(set(found)) == 20
    assert [max(Counter(poi_id[0] for poi_id in ten).values()) for ten in (found[:10], found[10:])] == [most, most]


def test_a_newly_listed_venue_is_shown_about_as_often_as_its_neighbours(saved_run):
    model, users = Recommender.load(saved_run), [f"user-{n}" for n in range(50)]
    spot = model.recommend("stranger", 1, at="2025-01-27T13:00", category="Restaurant")["recommendations"][0]
    near = spot["latitude"], spot["longitude"]
    model.update_place("new", latitude=near[0] + 0.003, longitude=near[1], category="Tea Room", private=False)
    shown = Counter(
        poi_id
        for user_id in users
        for poi_id in ids(model.recommend(user_id, 3, at="2025-01-27T13:00", near=near, near_km=2, suggest=True))
    )
    assert 5 <= shown["new"] <= 35


def test_a_suggestion_is_never_in_another_city_than_the_position():
    assert suggested(town(places=[public("here"), public("there", 200)]), near=(40, -74)) == ["here"]


def test_nor_than_a_check_in_of_the_last_hours():
    model = town([checkin("me", public("hotel"), 0)], [public("here"), public("there", 200)])
    assert [suggested(model, hour=hour) for hour in (2, 50)] == [["here"], ["here", "there"]]
