from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextstop.checkins.reader import read_checkins
from nextstop.checkins.times.local_time import parse_moment, utc_offset_s
from nextstop.errors import NextstopError

NEW_YORK = (40.72, -74.0)
CITIES = {"America/New_York": NEW_YORK, "Asia/Kathmandu": (27.7, 85.3), "Australia/Sydney": (-33.87, 151.2)}
AFTERNOON = (1_334_340_000, -4 * 3600)  # 14:00 on Friday 13 April 2012 in New York


def read_times(*times, header="timestamp", position=NEW_YORK, offset=None, **options):
    table = pd.DataFrame({"user_id": range(len(times)), "poi_id": "p", header: times})
    table["latitude"], table["longitude"] = position
    return read_checkins(table if offset is None else table.assign(timezoneOffset=offset), **options)


def moments(checkins):
    return [(checkin.time_s, checkin.utc_offset_s) for checkin in sorted(checkins, key=lambda row: int(row.user_id))]


ISO = [
    "2012-04-13T14:00:00-04:00",
    "2012-04-13 14:00:00.000-0400",
    "2012-04-13T18:00:00Z",
    "2012-04-13 18:00:00+00",
    "2012-04-13T14:00",
    "20120413T140000",
    "201204131400",
    "1334340000",
    "1334340000.0",
    "1334340000000",
    "1334340000000000000",
]
OTHERS = [
    "2012/4/13 2:00 PM",
    "2012年4月13日 14:00",
    "2012-04-13 18:00:00 UTC",
    "2012-04-13 14:00:00 -0400 EDT",
    "2012-04-13T14:00-04:00[America/New_York]",
    "Fri Apr 13 18:00:00 +0000 2012",
    "Fri Apr 13 2012 14:00:00 GMT-0400 (Eastern Daylight Time)",
    "Fri, 13 Apr 2012 18:00:00 GMT",
    "13-APR-12 14.00.00",
    "April 13th, 2012 at 2:00\N{NARROW NO-BREAK SPACE}p.m.",
    "13.04.2012  14:00",
    "1.33434000E+09",
]


def test_spellings_of_one_moment_agree_even_in_one_file():
    assert dict(zip(ISO + OTHERS, moments(read_times(*ISO, *OTHERS)), strict=True)) == dict.fromkeys(
        ISO + OTHERS, AFTERNOON
    )


@pytest.mark.parametrize("value", [*ISO, 1_334_340_000, 1_334_340_000e3, datetime(2012, 4, 13, 14)])
def test_one_value_follows_the_same_rules(value):
    assert parse_moment(value, *NEW_YORK) == AFTERNOON


def test_with_no_position_local_time_is_utc():
    assert parse_moment("2012-04-13T18:00", None, None) == (AFTERNOON[0], 0)


@pytest.mark.parametrize("value", ["", "soon", "03/04/2012", "2013-02-29", float("nan"), 1e300, True, None, pd.NaT])
def test_nonsense_is_not_a_moment(value):
    with pytest.raises(NextstopError, match="is not a time"):
        parse_moment(value, *NEW_YORK)


def test_twelve_am_is_midnight_and_twelve_pm_is_noon():
    midnight, noon = moments(read_times("2012-04-13 12:00 AM", "2012-04-13 12:00 PM"))
    assert (midnight[0], noon[0]) == (AFTERNOON[0] - 14 * 3600, AFTERNOON[0] - 2 * 3600)


def test_the_offset_changes_at_the_second_daylight_saving_starts():
    change_s = datetime(2012, 3, 11, 7, tzinfo=UTC).timestamp()
    assert [utc_offset_s(change_s + step, *NEW_YORK) for step in (-1, 0)] == [-5 * 3600, -4 * 3600]


@settings(max_examples=30)
@given(
    zone=st.sampled_from(sorted(CITIES)),
    # The days on which the clocks of New York and Sydney change.
    day=st.sampled_from([datetime(2012, 3, 11), datetime(2012, 4, 1), datetime(2012, 10, 7), datetime(2012, 11, 4)]),
    start_us=st.integers(0, 1800 * 10**6),
)
def test_columns_and_single_values_agree_with_zoneinfo(zone, day, start_us):
    clocks = [day + timedelta(minutes=30 * step, microseconds=start_us) for step in range(-20, 20)]
    texts = [clock.isoformat() + mark for mark in ("", "Z") for clock in clocks]
    instants = [clock.replace(tzinfo=tz).astimezone(UTC) for tz in (ZoneInfo(zone), UTC) for clock in clocks]
    expected = [(at.timestamp(), at.astimezone(ZoneInfo(zone)).utcoffset().total_seconds()) for at in instants]
    assert moments(read_times(*texts, position=CITIES[zone])) == expected
    assert [parse_moment(text, *CITIES[zone]) for text in texts] == expected


def test_an_offset_is_the_local_time_and_a_foreign_one_is_pointed_out():
    checkins = read_times("2012-04-13T23:30:00+05:30")
    assert moments(checkins) == [(AFTERNOON[0], 19_800)]
    assert "not those of the place's time zone" in checkins.findings.notes[0].text


@pytest.mark.parametrize("offset", [330, 5.5, 19_800, "+05:30", "+0530", "UTC+5:30"])
def test_an_offset_column_gives_the_local_time_of_utc(offset):
    assert moments(read_times("2012-04-13T18:00:00Z", offset=offset)) == [(AFTERNOON[0], 19_800)]


@pytest.mark.parametrize(
    ("clock", "options", "note"),
    [
        ("14:00", {}, "read as local time at each place"),
        ("18:00", {"timezone": "utc"}, "read as UTC"),
        ("11:00", {"timezone": "America/Los_Angeles"}, "read as America/Los_Angeles"),
        ("18:00", {"header": "utc_time"}, "Times in UTC"),
    ],
)
def test_the_zone_assumed_for_a_bare_time_is_stated(clock, options, note):
    checkins = read_times(f"2012-04-13 {clock}", **options)
    assert moments(checkins) == [AFTERNOON]
    assert note in checkins.findings.notes[0].text


@pytest.mark.parametrize(
    ("dates", "order", "month"),
    [
        (["03/04/2012", "13/04/2012"], None, 4),
        (["03/04/2012", "04/13/2012"], None, 3),
        (["3/4/12", "4/13/12"], None, 3),
        (["04/04/2012"], None, 4),
        (["03/04/2012"], "dmy", 4),
        (["03/04/2012"], "mdy", 3),
        (["12/05/03"], "ymd", 5),
    ],
)
def test_the_order_of_day_and_month_comes_from_the_whole_file_or_the_option(dates, order, month):
    (time_s, _), *_ = moments(read_times(*(f"{date} 10:00" for date in dates), date_order=order))
    assert datetime.fromtimestamp(time_s, UTC).month == month


@pytest.mark.parametrize("dates", [["04/04/2012", "03/04/2012"], ["13/04/2012", "04/13/2012"], ["13/04/12"]])
def test_day_and_month_are_never_guessed(dates):
    with pytest.raises(NextstopError, match=rf"row {len(dates)} \('{dates[-1]} 10:00'\).*--date-order"):
        read_times(*(f"{date} 10:00" for date in dates))
