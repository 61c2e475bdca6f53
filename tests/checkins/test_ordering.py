"""Order, duplicates, positions and the catalogue."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextstop.checkins.reader import read_checkins
from nextstop.checkins.records import Place
from nextstop.checkins.validation.rules import Cause
from nextstop.errors import NextstopError

START_S = 1_333_476_000


@settings(max_examples=30)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("xy"), st.integers(START_S, START_S + 3)), min_size=1))
def test_rows_are_sorted_stably_and_repeats_dropped(rows):
    table = pd.DataFrame(rows, columns=["user_id", "poi_id", "timestamp"]).assign(latitude=1, longitude=1)
    checkins = read_checkins([table[:3], table[3:]])
    expected = sorted(dict.fromkeys(rows), key=lambda row: row[2])
    assert [(row.user_id, row.place.poi_id, row.time_s) for row in checkins] == expected
    assert checkins.findings.duplicates == len(rows) - len(expected)


def test_one_instant_in_two_zones_is_one_check_in(read_rows):
    assert len(read_rows("u,p,2012-04-03T14:00:00-04:00,1,1", "u,p,2012-04-03T18:00:00Z,1,1")) == 1


def test_a_missing_position_comes_from_the_past_only(read_rows):
    rows = [
        "d,p,2012-04-04 10:00,,",
        "a,p,2012-04-01 10:00,,",
        "c,p,2012-04-03 10:00,2.01,2",
        "b,p,2012-04-02 10:00,2,2",
    ]
    checkins = read_rows(*rows, padding=100)
    assert [(row.user_id, row.place.latitude) for row in checkins[:3]] == [("b", 2), ("c", 2.01), ("d", 2)]
    assert [(row.line, row.cause) for row in checkins.findings.rejected] == [(3, Cause.NO_POSITION)]


def test_a_bad_row_lends_no_position(read_rows):
    checkins = read_rows("a,p,0,2,2", f"b,p,{START_S},,", padding=200)
    assert [row.cause for row in checkins.findings.rejected] == [Cause.TOO_EARLY, Cause.NO_POSITION]


def test_other_place_columns_are_never_filled_in(read_rows, write):
    places = write("poi_id,category\np,Pub\n", "places.csv")
    rows = f"a,p,{START_S},1,1,Bar,Yes", f"b,p,{START_S},1,1,NULL,"
    checkins = read_rows(*rows, more=",category,private", places=places)
    assert [row.place for row in checkins] == [Place("p", 1, 1, "Bar", private=True), Place("p", 1, 1)]


def test_the_catalogue_position_wins_and_it_keeps_unvisited_places(read_rows, write):
    places = write("id,lat,lng,name,closed\np,5,6,Pier,\nq,,,Quay,no\nr,7,8,,TRUE\n", "places.csv")
    checkins = read_rows(f"a,p,{START_S},5.01,6", f"a,q,{START_S},2,2", places=places)
    assert [row.place for row in checkins] == [Place("p", 5, 6), Place("q", 2, 2)]
    assert checkins.catalogue == (
        Place("p", 5, 6, name="Pier"),
        Place("q", name="Quay", closed=False),
        Place("r", 7, 8, closed=True),
    )


def test_with_a_catalogue_check_ins_need_no_position_columns():
    visits = pd.DataFrame({"user_id": [1], "poi_id": [7], "timestamp": ["2012-04-03 14:00"]})
    (checkin,) = read_checkins(visits, places=pd.DataFrame({"poi_id": [7], "lat": [40.7], "lon": [-74.0]}))
    assert (checkin.place, checkin.time_s) == (Place("7", 40.7, -74.0), START_S)
    with pytest.raises(NextstopError, match="no position: row 1"):
        read_checkins(visits, places=pd.DataFrame({"poi_id": [8], "lat": [40.7], "lon": [-74.0]}))


def test_a_place_listed_twice_keeps_its_first_values_but_can_turn_private(read_rows, write):
    places = write("poi_id,lat,lon,name,private\np,5,6,,false\np,7,8,Pier,true\n", "places.csv")
    assert read_rows(f"a,p,{START_S},5,6", places=places).catalogue == (Place("p", 5, 6, name="Pier", private=True),)
