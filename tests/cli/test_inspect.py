import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from nextstop.errors import NextstopError
from nextstop_cli.main import app

TEXT = """Member,poi_id,timestamp,latitude,longitude,category
a,bar,2012-04-03T18:00:00Z,40.7,-74.0,Bar
a,bar,2012-04-03T18:00:00Z,40.7,-74.0,Bar
b,bar,2012-04-03T18:30:00Z,40.7,-74.0,
c,bar,2012-12-01T18:00:00Z,40.7,-74.0,Bar
c,flat,2012-12-02T04:00:00Z,40.8,-74.0,Home
"""


@pytest.fixture
def inspect(tmp_path):
    def inspect(text, *options):
        (tmp_path / "in.csv").write_text(text, encoding="utf-8")
        arguments = ["inspect", str(tmp_path / "in.csv"), "--column", "user_id=Member", *map(str, options)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return inspect


def test_json_goes_to_standard_output_and_notes_to_standard_error(inspect):
    result = inspect(TEXT, "--json")
    assert json.loads(result.stdout) == {
        "rows": 5,
        "checkins": 4,
        "duplicates": 1,
        "rejected": 0,
        "users": 3,
        "places": 2,
        "private_places": 1,
        "categories": 2,
        "first": "2012-04-03T18:00:00Z",
        "last": "2012-12-02T04:00:00Z",
        "by_hour": [{13: 1, 14: 2, 23: 1}.get(hour, 0) for hour in range(24)],
        "top_categories": {"Bar": 3, "Home": 1},
        "top_areas": [
            {"time_zone": "America/New_York", "places": 2, "south": 40.7, "north": 40.8, "west": -74.0, "east": -74.0}
        ],
        "unused_columns": [],
    }
    assert "Times in UTC" in result.stderr


def test_a_category_in_another_case_is_the_same_one_under_its_commonest_spelling(inspect):
    summary = json.loads(inspect(TEXT + "a,pub,2012-04-01T18:00:00Z,40.7,-74.0,BAR\n", "--json").stdout)
    assert (summary["categories"], summary["top_categories"]) == (2, {"Bar": 4, "Home": 1})


def test_a_terminal_shows_users_text_and_does_not_obey_it(inspect):
    text = TEXT.replace("Home", "[/red]:bell:\x1b[2J") + "d,bar,\x1b[2J,1,1,\n" + TEXT.splitlines(True)[1] * 100
    result = inspect(text)
    assert r"[/red]:bell:\x1b[2J" in result.stdout
    assert "\x1b[2J" not in result.stdout + result.stderr


def test_rejected_rows_are_summarised_and_listed_without_overwriting(inspect, tmp_path):
    text = TEXT + "d,bar,never,1,1,\n" + TEXT.splitlines(True)[1] * 100
    listing = tmp_path / "rejected.csv"
    assert "in.csv line 7 (timestamp 'never')" in inspect(text, "--rejected", listing).stderr
    assert "never" in listing.read_text(encoding="utf-8")
    with pytest.raises(NextstopError, match="--force"):
        inspect(text, "--rejected", listing)


def test_the_rows_that_stop_the_reading_are_counted_by_cause_and_listed_too(inspect, tmp_path):
    with pytest.raises(NextstopError, match=r"(?s)5 of 10 rows.*4 . position 0,0: line 8, .*1 . unreadable timestamp"):
        inspect(TEXT + "d,bar,never,1,1,\n" + "d,bar,1333476000,0,0,\n" * 4, "--rejected", tmp_path / "bad.csv")
    listed = pd.read_csv(tmp_path / "bad.csv")[["line", "reason"]].values.tolist()
    assert listed == [[7, "unreadable timestamp"], *([line, "position 0,0"] for line in range(8, 12))]


def test_a_column_option_needs_a_header(inspect):
    with pytest.raises(NextstopError, match="NAME=HEADER"):
        inspect(TEXT, "--column", "zone")
