import time
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from nextstop.checkins.reader import read_checkins
from nextstop.checkins.validation.values import exportable, make_checkin, make_id
from nextstop.errors import NextstopError

GOOD = {"user_id": "u", "poi_id": "p", "timestamp": "2012-04-03T18:00:00Z", "latitude": 40.7, "longitude": -74.0}


def test_a_live_check_in_equals_its_row_in_a_file(read_rows):
    (row,) = read_rows("7, 007 ,2012-04-03 14:00,40.7,-74, Cafe\u0301,null,1", more=",category,name,private")
    said = {"latitude": 40.7, "longitude": -74, "category": " Cafe\u0301", "name": "null", "private": True}
    assert make_checkin(np.int64(7), " 007 ", "2012-04-03 14:00", **said) == row


def test_a_clock_may_run_a_few_minutes_fast():
    make_checkin(**GOOD | {"timestamp": time.time() + 240})
    with pytest.raises(NextstopError, match="future"):
        make_checkin(**GOOD | {"timestamp": time.time() + 360})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"user_id": " "}, "user_id .* empty id"),
        ({"user_id": None}, "empty id"),
        ({"user_id": "\ud800"}, "not valid text"),
        ({"poi_id": 1.5}, "poi_id .* whole number"),
        ({"poi_id": "p" * 257}, "over 256"),
        ({"name": "n" * 1001}, "over 1,000"),
        ({"private": "maybe"}, "neither true nor false"),
        ({"latitude": float("nan")}, "not a number"),
        ({"latitude": 90.5}, "outside -90"),
        ({"longitude": float("inf")}, "outside -180"),
        ({"longitude": None}, "only one of"),
        ({"latitude": None, "longitude": None}, "has no position"),
        ({"latitude": 0, "longitude": 0}, "0,0"),
        ({"timestamp": 86_400}, "1970"),
        ({"timestamp": "2012-04-03T18:00+20:00"}, "over 14 hours"),
        ({"user_id": "a\rb"}, "user_id .* carriage return"),
        ({"poi_id": "a\r\nb"}, "poi_id .* carriage return"),
    ],
)
def test_a_bad_value_is_refused_by_name(change, message):
    with pytest.raises(NextstopError, match=message):
        make_checkin(**GOOD | change)


def test_a_user_whose_id_is_refused_in_a_check_in_can_still_be_named():
    assert make_id("user_id", "a\rb") == "a\rb"


def both_ways(column, value):
    """Give the check-in with that value, or None if it is refused: live, and as the row of a table."""
    row = GOOD | {column: value}
    for read in (lambda: make_checkin(**row), lambda: next(iter(read_checkins(pd.DataFrame([row]))))):
        try:
            yield read()
        except NextstopError:
            yield None


SIX_PM_S = 1_333_476_000  # on 3 April 2012, UTC


@pytest.mark.parametrize(
    ("value", "time_s", "offset_s"),
    [
        ("2012-04-04T08:00+14:00", SIX_PM_S, 50_400),
        ("2012-04-03T23:30:15+05:30:15", SIX_PM_S, 19_815),
        (datetime(1971, 1, 1, tzinfo=ZoneInfo("Africa/Monrovia")), 365 * 86_400 + 2670, -2670),
        ("1971-01-01T00:00:00-00:44:30", 365 * 86_400 + 2670, -2670),
        ("2012-04-03T18:00:00.1234567Z", SIX_PM_S + 0.123457, -14_400),
        ("2012-04-03T17:59:59.9999999Z", SIX_PM_S, -14_400),
        (pd.Timestamp("2012-04-03T18:00:00.123456789Z"), SIX_PM_S + 0.123456, -14_400),
        (SIX_PM_S + 0.1234567, SIX_PM_S + 0.123457, -14_400),
        (201204031400, SIX_PM_S, -14_400),
    ],
)
def test_a_time_is_the_same_live_and_in_a_table(value, time_s, offset_s):
    assert [each[2:] for each in both_ways("timestamp", value)] == [(time_s, offset_s)] * 2


@pytest.mark.parametrize(
    ("column", "value", "expected"),
    [
        ("latitude", "1e1", 10),
        ("latitude", " \N{MINUS SIGN}40,5° ", -40.5),
        ("poi_id", np.float32(7), "7"),
        ("poi_id", "\x1c\x85\u3000a\0\u200b", "a\0\u200b"),
        ("zone", 7.0, "7"),
        ("name", pd.NA, None),
        ("name", "a\U00010efd\u0328", "\u0105\U00010efd"),  # a mark that is newer than Python 3.11
        ("private", " Wahr", True),
    ],
)
def test_a_value_is_the_same_live_and_in_a_table(column, value, expected):
    assert [getattr(each.place, column) for each in both_ways(column, value)] == [expected] * 2


@pytest.mark.parametrize(
    ("column", "value"),
    [
        *(("timestamp", f"2012-04-03T18:00:00{zone}") for zone in ("+20:00", "-14:01", "+05:75", "+01:00:00.5")),
        ("timestamp", datetime(2012, 4, 3, tzinfo=timezone(timedelta(hours=20)))),
        ("timestamp", "2012-04-03+05:00"),
        ("timestamp", 1e11),
        *(("latitude", value) for value in ("1_0", "inf", "\N{ARABIC-INDIC DIGIT FOUR}", np.True_)),
        ("user_id", 2.0**53),
    ],
)
def test_a_bad_value_is_refused_live_and_in_a_table(column, value):
    assert list(both_ways(column, value)) == [None, None]


@pytest.mark.parametrize(("stored_s", "read_s"), [(20 * 3600, -14_400), (-50_401, -14_400), (19_815, 19_815)])
def test_a_check_in_that_an_earlier_release_stored_is_exported_at_its_instant(read_rows, stored_s, read_s):
    stored = make_checkin(**GOOD)._replace(utc_offset_s=stored_s)
    (read,) = read_rows(f"u,p,{exportable(stored).local_time.isoformat()},40.7,-74")
    assert read == stored._replace(utc_offset_s=read_s)
