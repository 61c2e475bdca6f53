import pytest

from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.records import Place
from summaries import summarise


@pytest.mark.parametrize(
    ("category", "private", "stated"),
    [("HOME (Private)", None, True), ("Home", False, False), ("Bar", True, True), ("Home Store", None, None)],
)
def test_the_column_decides_then_the_whole_category_name(category, private, stated):
    assert PrivacyConfig().stated(Place("p", category=category, private=private)) is stated


@pytest.mark.parametrize(
    ("visits", "listed", "private"),
    [
        (["a,,", "b,,", "b,,"], ",", 1),
        (["a,Bar,", "b,,", "b,,"], ",", 1),
        (["a,Bar,", "b,,", "c,,"], ",", 0),
        (["a,,", "b,,", "c,,", "d,,"], ",", 1),
        (["a,Office,", "b,,", "c,,", "d,,"], ",", 1),
        (["a,,", "b,,", "c,,", "d,,", "e,,"], ",", 0),
        (["a,,false"], ",", 0),
        (["a,,false", "b,,true", "c,,false"], ",", 1),
        (["a,,true"], ",false", 0),
        (["a,,", "b,Home,", "c,Bar,"], ",", 1),
        (["a,Bar,", "b,Home,", "c,Home,"], ",", 0),
        (["a,Home,", "b,Home,", "c,Home,"], "Bar,", 0),
    ],
)
def test_private_places_are_counted_from_visitors_rows_and_catalogue(read_rows, write, visits, listed, private):
    rows = [f"{visit[0]},p,{1_333_476_000 + step},1,1{visit[1:]}" for step, visit in enumerate(visits)]
    places = write(f"poi_id,category,private\np,{listed}\nunvisited,Home,\n", "places.csv")
    summary = summarise(read_rows(*rows, more=",category,private", places=places))
    assert (summary.places, summary.private_places) == (1, private)


@pytest.mark.parametrize(
    ("times", "category", "visitors", "private"),
    [
        (["01T12", "02T12", "03T12"], "", 9, 1),
        (["01T12", "02T12", "03T12"], "", 10, 0),
        (["01T12", "02T12", "03T12"], "Bar", 3, 0),
        (["01T12", "02T12", "02T23"], "", 5, 0),  # three days in UTC
        (["01T23", "02T01", "03T12"], "", 5, 1),  # two days in UTC
    ],
)
def test_a_place_with_a_regular_on_three_local_days_needs_ten_visitors(read_rows, times, category, visitors, private):
    visits = [("regular", time) for time in times] + [(guest, f"1{guest}T12") for guest in range(visitors - 1)]
    rows = [f"{user},p,2012-05-{time}:00,40.7,-74,{category}" for user, time in visits]
    assert summarise(read_rows(*rows, more=",category")).private_places == private
