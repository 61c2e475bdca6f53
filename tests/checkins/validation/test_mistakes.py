"""Bad rows are counted and named. Bad files are refused with a cause and a remedy."""

import csv
import gzip
import json

import pandas as pd
import pytest

from nextstop.checkins.findings import write_rejected
from nextstop.checkins.reader import read_checkins
from nextstop.checkins.validation.rules import Cause
from nextstop.errors import NextstopError

HEADER = "user_id,poi_id,timestamp,latitude,longitude,category\n"
GOOD = "u,p,2012-04-03T18:00:00Z,40.5,-74.25,Bar\n"
CLEAN = HEADER + GOOD


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (" ,p,1333476000,1,1,,", Cause.NO_ID),
        (f"u,{'p' * 257},1333476000,1,1,,", Cause.LONG_ID),
        (f"u,p,1333476000,1,1,{'x' * 1001},", Cause.LONG_TEXT),
        ("u,p,1333476000,1,1,,maybe", Cause.NOT_A_FLAG),
        ("u,p,1333476000,,,,", Cause.NO_POSITION),
        ("u,p,1333476000,1,,,", Cause.HALF_POSITION),
        ("u,p,1333476000,null,null,,", Cause.NOT_A_NUMBER),
        ("u,p,1333476000,0.0,0,,", Cause.NULL_ISLAND),
        ("u,p,1333476000,90.1,1,,", Cause.LATITUDE),
        ("u,p,1333476000,1,-1e999,,", Cause.LONGITUDE),
        ("u,p,,1,1,,", Cause.NO_TIME),
        ("u,p,yesterday,1,1,,", Cause.UNREADABLE_TIME),
        ("u,p,2012-04-03 14:00 CST,1,1,,", Cause.UNREADABLE_TIME),
        ("u,p,1.33348E+09,1,1,,", Cause.UNREADABLE_TIME),
        ("u,p,2013-02-29T10:00:00Z,1,1,,", Cause.IMPOSSIBLE_TIME),
        ("u,p,2013-02-28T25:00:00Z,1,1,,", Cause.IMPOSSIBLE_TIME),
        ("u,p,2013-02-28T10:00:00+25:00,1,1,,", Cause.IMPOSSIBLE_TIME),
        ("u,p,1970-12-31T00:00:00Z,1,1,,", Cause.TOO_EARLY),
        ("u,p,0001-01-01 00:00,1,1,,", Cause.TOO_EARLY),
        ("u,p,0,1,1,,", Cause.TOO_EARLY),
        ("u,p,9999-12-31 23:59,1,1,,", Cause.FUTURE),
        ("u,p,1333476000,1", Cause.FIELD_COUNT),
        ("u,p,1333476000,1,1,Bar,no,more", Cause.FIELD_COUNT),
    ],
)
def test_a_bad_row_is_left_out_and_counted(read_rows, row, cause):
    checkins = read_rows(row, more=",category,private", padding=99)
    assert [(row.line, row.cause) for row in checkins.findings.rejected] == [(2, cause)]
    assert (checkins.findings.rows, len(checkins)) == (100, 99)


def test_past_one_percent_reading_stops_and_shows_only_the_bad_values(read_rows):
    with pytest.raises(NextstopError, match=r"checkins.csv: 2 of 199 rows") as refusal:
        read_rows("secret,p,1333476000,95,1", "secret,p,1333476000,1", padding=197)
    assert "line 2 (latitude '95')" in str(refusal.value)
    assert "line 3 (4 in place of 5)" in str(refusal.value)
    assert "secret" not in str(refusal.value)


def test_one_bad_part_stops_reading_however_large_the_others(write):
    with pytest.raises(NextstopError, match=r"small.csv: 1 of 1 rows"):
        read_checkins([write(HEADER + GOOD * 500), write(HEADER + "u,p,never,1,1,\n", "small.csv")])


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_lines_count_titles_blanks_and_quoted_line_ends(write, line_end):
    lines = ["Title", "", HEADER[:-1], 'u,p,1333476000,1,1,"two', "", 'lines"', "", '"a', 'b",c', "u,p,never,1,1,"]
    path = write(("\n".join(lines) + "\n" + GOOD * 200).replace("\n", line_end))
    assert [row.line for row in read_checkins(path).findings.rejected] == [8, 10]


def test_bad_json_lines_are_named_by_line(write):
    row = {"user_id": 1, "poi_id": 2, "timestamp": 1333476000, "latitude": 1, "longitude": 1, "extra": {"a": 1}}
    lines = ["", json.dumps(row), '{"user_id": 1, "po', json.dumps(row | {"poi_id": ["Bar"]}), "[]", "{}"]
    rejected = read_checkins(write("\n".join(lines + [json.dumps(row)] * 400))).findings.rejected
    causes = {3: Cause.NOT_AN_OBJECT, 4: Cause.NESTED, 5: Cause.NOT_AN_OBJECT, 6: Cause.NO_TIME}
    assert {row.line: row.cause for row in rejected} == causes


BAD_FILES = {
    "is empty": "",
    r"is empty\.": "\ufeff \r\n\n",
    "no check-ins in": HEADER,
    "cut short or": gzip.compress(CLEAN.encode())[:-12],
    "cut short or damaged": pd.DataFrame({"a": [1]}).to_parquet()[:-20],
    "not text": bytes(range(256)) * 4,
    "is damaged.*Save the sheet as CSV": b"PK\x03\x04" + bytes(100),
    "not whole, valid JSON": '[{"user_id": 1}, {"user_id"',
    "no column for poi_id or timestamp. The columns are 'user_id'": '{\n  "user_id": 1\n}',
    "line 3 is longer than the limit": gzip.compress(CLEAN.encode() + b"x" * 3_000_000),
    "line 3: a quote": CLEAN + 'u,p,1333476000,1,1,"Bar\n' + GOOD * 200,
    "line 2: there is no column for timestamp.*--column timestamp=": "Title\n" + CLEAN.replace("timestamp", "when"),
    "line 1: there is no column for longitude": CLEAN.replace("longitude", "east"),
    "no column for user_id or poi_id or timestamp. The columns are 'a', 'b'": "a;b;c\n1;Neighborhood;3\n",
    "no columns for latitude and longitude.*--places": "user_id,poi_id,timestamp\nu,p,1333476000\n",
    "columns 1 .* and 6 .* could both be user_id": CLEAN.replace("category", "User Id"),
    "line 1: there is no header": GOOD,
    "holds places.*--places": "1\tPier\t40.5\t-74.25\n",
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_refused_by_name(write, message):
    with pytest.raises(NextstopError, match=message) as refusal:
        read_checkins(write(BAD_FILES[message]))
    assert "checkins.csv" in str(refusal.value)
    assert "40.5" not in str(refusal.value)


def test_a_missing_file_and_an_empty_folder_are_refused(tmp_path):
    with pytest.raises(NextstopError, match=r"gone\.csv does not exist"):
        read_checkins(tmp_path / "gone.csv")
    with pytest.raises(NextstopError, match="has no files"):
        read_checkins(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timezone": "Tokyo"}, "Did you mean Asia/Tokyo"),
        ({"encoding": "ansi-ish"}, "there is no encoding 'ansi-ish'"),
        ({"date_order": "us"}, "Use dmy"),
        ({"columns": {"user": "x"}}, "Did you mean user_id"),
        ({"columns": {"zone": "Borough"}}, "no file has a column 'Borough'"),
    ],
)
def test_a_bad_option_is_refused(write, options, message):
    with pytest.raises(NextstopError, match=message):
        read_checkins(write(CLEAN), **options)


def test_the_list_of_rejected_rows_is_private_and_holds_no_formula(read_rows, write):
    path = write("an older, longer file " * 100, "rejected.csv")
    path.chmod(0o644)
    write_rejected(read_rows("u,p,=1+1,1,1", padding=99).findings.rejected, path)
    (row,) = csv.DictReader(path.read_text(encoding="utf-8").splitlines())
    assert (row["line"], row["column"], row["value"]) == ("2", "timestamp", "'=1+1")
    assert path.stat().st_mode & 0o777 == 0o600
