"""A row that is far from the private place that it names is of another place."""

import pytest

from nextstop.checkins.findings import describe_rejected
from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.validation.rules import Cause
from nextstop.errors import NextstopError

NEW_YORK, LOS_ANGELES, NOWHERE = "40.7,-74.0", "34.05,-118.25", ","


def visits(users, at=NEW_YORK, category="", private=""):
    return [(user, at, category, private) for user in users]


@pytest.fixture
def left_out(read_rows):
    """Give the users whose rows are rejected. There is one visit a day, and the file has the latest first."""

    def left_out(visits, **options):
        rows = [f"{user},p,{1_333_476_000 + 86_400 * day},{','.join(rest)}" for day, (user, *rest) in enumerate(visits)]
        checkins = read_rows(*rows[::-1], more=",category,private", padding=1200, **options)
        rejected = checkins.findings.rejected
        assert {row.cause for row in rejected} <= {Cause.FAR_FROM_PLACE}
        assert len(checkins) == 1200 + len(rows) - len(rejected)
        return "".join(visits[::-1][row.line - 2][0] for row in rejected[::-1])

    return left_out


@pytest.mark.parametrize(
    ("rows", "users"),
    [
        (visits("a", category="Home") + visits("z", LOS_ANGELES), "z"),
        (visits("abcde", category="Bar", private="yes") + visits("z", LOS_ANGELES), "z"),
        (visits("ab", category="Bar") + visits("z", LOS_ANGELES), "z"),
        (visits("abc", category="Bar") + visits("z", LOS_ANGELES), ""),
        (visits("abcde") + visits("z", LOS_ANGELES), ""),
        (visits("aaabcde") + visits("z", LOS_ANGELES), "z"),
        (visits("a", private="no") + visits("z", LOS_ANGELES), ""),
        # Far rows do not make a place public,
        (visits("a") + visits("qrstuvwxyz", LOS_ANGELES), "qrstuvwxyz"),
        (visits("abc") + visits("z", LOS_ANGELES, category="Bar"), "z"),
        (visits("a") + visits("z", LOS_ANGELES, private="no"), "z"),
        (visits("a") + visits("vwxyz", LOS_ANGELES) + visits("vwxyz", NOWHERE), "vwxyz"),
        # nor private.
        (visits("abc", category="Bar") + visits("y", LOS_ANGELES) + visits("z", LOS_ANGELES, category="Home"), "z"),
        (visits("abc", category="Bar") + visits("z", LOS_ANGELES, private="yes"), "z"),
        (visits("abcde") + visits("zzz", LOS_ANGELES), "zzz"),
        # A degree of latitude is 111.2 km.
        (visits("a") + visits("b", "40.7179,-74") + visits("z", "40.7181,-74"), "z"),
        (visits("a", "-16.8,179.999") + visits("b", "-16.8,-179.999") + visits("c", NOWHERE), ""),
    ],
)
def test_far_rows_are_left_out_where_the_place_is_private(left_out, rows, users):
    assert left_out(rows) == users


@pytest.mark.parametrize(
    ("listed", "users"),
    [
        (f"{NEW_YORK},,", "z"),
        (f"{NEW_YORK},Bar,", ""),
        (f"{NEW_YORK},Home,no", ""),
        (f"{NEW_YORK},Bar,yes", "z"),
        (f"{NOWHERE},Home,", "abc"),
        ("1,1,Bar,", "zabc"),
    ],
)
def test_the_catalogue_says_where_and_what_the_place_is(left_out, write, listed, users):
    places = write(f"poi_id,lat,lon,category,private\nother,5,5,Home,\np,{listed}\n", "places.csv")
    assert left_out(visits("z", LOS_ANGELES) + visits("abc"), places=places) == users


def test_the_settings_say_what_is_private(left_out):
    assert left_out(visits("a") + visits("z", LOS_ANGELES), privacy=PrivacyConfig(min_visitors=1)) == ""


def test_a_thousand_homes_with_one_id_stop_reading_and_no_message_says_where(read_rows):
    rows = [f"u{n},home,{1_333_476_000 + n},{12.345 + n / 20},67.89" for n in range(1000)]
    with pytest.raises(NextstopError, match=r"(?s)999 of 1,000 rows.*unique across users") as raised:
        read_rows(*rows)
    said = f"{raised.value} {describe_rejected(raised.value.rejected())} {raised.value.rejected()}"
    assert "12.345" not in said
    assert "67.89" not in said
