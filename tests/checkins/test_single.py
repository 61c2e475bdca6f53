import time

import numpy as np
import pytest

from nextstop.checkins.single import make_checkin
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
    ],
)
def test_a_bad_value_is_refused_by_name(change, message):
    with pytest.raises(NextstopError, match=message):
        make_checkin(**GOOD | change)
