import pytest

from nextstop.checkins.privacy import PrivacyConfig
from nextstop.checkins.records import Place
from nextstop.checkins.summary import summarise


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
        (["a,,", "b,,", "c,,"], ",", 0),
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
