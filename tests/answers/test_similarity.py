import pytest

from builders import checkin, place, town
from nextstop import NextstopError

JAZZ, BLUES = place("jazz", category="Bar"), place("blues", 4, category="Bar")
SPORTS, BANK = place("sports", 0.5, category="Bar"), place("bank", 0.01, category="Bank")


@pytest.fixture(scope="module")
def model():
    crowds = {"a": [(JAZZ, 22), (BLUES, 46)], "b": [(SPORTS, 22)], "c": [(BANK, 10)]}
    checkins = [checkin(f"{crowd}{n}", *visit) for crowd in crowds for n in range(6) for visit in crowds[crowd]]
    checkins += [checkin("a0", place("flat", category="Home"), 50), checkin("a0", place("hush", category="Bar"), 60)]
    listed = [
        place("abroad", 900, category="Bar", private=False),
        place("gone", category="Bar", private=False, closed=True),
    ]
    return town(checkins, listed)


def similar(model, poi_id, k=10):
    return [each["poi_id"] for each in model.similar(poi_id, k)["places"]]


def test_a_like_kind_and_crowd_come_before_next_door_and_only_public_places_are_given(model):
    assert similar(model, "jazz") == ["blues", "sports", "abroad"]
    assert similar(model, "jazz", k=1) == ["blues"]
    assert similar(model, "bank") == []


def test_a_venue_that_is_not_yet_public_goes_by_its_category_and_not_by_its_visitors(model):
    assert similar(model, "hush")[:3] == ["jazz", "sports", "blues"]


@pytest.mark.parametrize("poi_id", ["flat", "no such place"])
def test_a_home_and_an_unknown_place_are_errors(model, poi_id):
    with pytest.raises(NextstopError, match=poi_id):
        model.similar(poi_id)
