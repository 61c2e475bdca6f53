import pandas as pd
import pytest

import nextstop
from builders import checkin, place, town

VISITS = [
    (3, place("bar", category="Bar")),
    (2, place("pub", category="bar")),
    (4, place("shed")),
    (9, place("flat", category="Home")),
]


@pytest.fixture
def model():
    checkins = [checkin(str(n), where, hour) for hour, (people, where) in enumerate(VISITS) for n in range(people)]
    return town(checkins, [place(name, category="Park", private=False, closed=name == "c") for name in "abc"])


def test_categories_count_only_the_places_that_anyone_can_get(model):
    assert model.categories() == {"categories": [{"name": "Park", "places": 2}, {"name": "Bar", "places": 1}]}


@pytest.mark.parametrize(
    ("poi_id", "why"),
    [("pub", "2 of the 3 visitors"), ("shed", "4 of the 5 visitors"), ("flat", "category makes"), ("c", "is closed")],
)
def test_a_place_says_why_it_is_not_offered(model, poi_id, why):
    assert not model.place(poi_id)["offered"]
    assert why in model.place(poi_id)["why"]


def test_hours_are_checked_and_stored_with_the_run(model, tmp_path):
    with pytest.raises(nextstop.NextstopError, match="OpenStreetMap"):
        model.update_place("bar", opening_hours="9am till late")
    model.update_place("bar", opening_hours="Mo-Sa 18:00-02:00", suggest=False)
    model.save(tmp_path / "run")
    status = nextstop.Recommender.load(tmp_path / "run").place("bar")
    assert [status[key] for key in ("opening_hours", "suggest", "offered", "why")] == [
        "Mo-Sa 18:00-02:00",
        False,
        True,
        None,
    ]


def test_a_catalogue_keeps_a_row_whose_hours_are_in_another_syntax_and_says_so():
    rows = pd.DataFrame({"user_id": ["u"], "poi_id": "a", "timestamp": 1e9, "latitude": 1, "longitude": 1})
    columns = {
        "poi_id": ["a", "b"],
        "Opening Hours": ["24/7", "9am-5pm"],
        "private": [None, True],
        "suggest": ["no", ""],
    }
    checkins = nextstop.read_checkins(rows, places=pd.DataFrame(columns))
    assert [(each.opening_hours, each.private, each.suggest) for each in checkins.catalogue] == [
        ("24/7", None, False),
        (None, True, None),
    ]
    assert "'9am-5pm'" in str(checkins.findings.notes)
