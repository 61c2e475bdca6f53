"""Where one batch ends and the next begins changes nothing."""

import gzip
import io
import json
import os

import pandas as pd
import pytest

from nextstop.checkins.reader import read_checkins
from nextstop.checkins.validation import rules
from nextstop.errors import NextstopError

HEADER = "user_id,poi_id,timestamp,latitude,longitude,category\n"
GOOD = "u,p,2012-04-03T18:00:00Z,40.5,-74.25,Bar\n"
# Out of order, with equal times, duplicates, and rows whose position comes from a later line.
MIXED = "".join(
    f"u{n % 5},p{n % 3},2012-04-0{9 - n % 7} 10:00,{',' if n % 7 < 2 else f'40.50{n % 4},-74.25'},c{n % 4}\n"
    for n in range(330)
)
ROW = {"user_id": 1, "poi_id": 2, "time": 1333476000, "lat": 1, "lon": 1}


def dated(*dates):
    return HEADER + "".join(f"u{n},p,{date} 10:00,1,1,\n" for n, date in enumerate(dates))


def json_lines(*rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def frame():
    return pd.read_csv(io.StringIO(HEADER + MIXED + "late,p,2999-01-01,1,1,\n"))


# Each file, and something that its outcome must show.
FILES = {
    "order, duplicates and positions": (HEADER + MIXED, "duplicates=225"),
    "gzip": (gzip.compress((HEADER + MIXED).encode()), "duplicates=225"),
    "parquet": (frame().to_parquet(row_group_size=100), "line=331"),
    "bad rows": (HEADER + "u,p,0,1,1,\n" + MIXED + 'u,p\n\nu,p,never,1,1,"a\nb"\n' + GOOD, "line=335"),
    "over one percent": (HEADER + "u,p,x,1,1,\n" + GOOD * 9 + ",p,1,1,1,\nu,p\n", "3 of 12 rows"),
    "quoted line ends": (HEADER + GOOD.replace("Bar", '"' + "a,b\n" * 40 + '"') * 3 + "u\n", "line 125"),
    "unclosed quote": (HEADER + GOOD * 9 + GOOD.replace("Bar", '"Bar') + GOOD * 9, "line 11: a quote"),
    "quote open at the end": (HEADER + GOOD * 9 + GOOD.replace("Bar", '"Bar'), "duplicates=9"),
    "two broken quotes": (HEADER + '"a"b,"c\n' + GOOD * 9 + 'u,"p\n' + GOOD * 9, "line 12: a quote"),
    "late stray quote": ((HEADER + GOOD * 9 + 'v,q,1333476000,1,1,"A" b\n').replace(",", "\t"), '"A" b'),
    "late code page": ((HEADER + GOOD * 9 + "v,q,1333476000,1,1,Café\n").encode("cp1252"), "cp1252"),
    "late decimal comma": ((HEADER + GOOD * 9).replace(",", ";") + "v;q;1333476000;1,5;1;\n", "latitude=1.5"),
    "marks before rows": (HEADER + f"\ufeff{GOOD}" * 9, "duplicates=8"),
    "late proof of month first": (dated(*["03/04/2012"] * 9, "04/13/2012"), "month/day/year, as line 11"),
    "dates in two orders": (dated("13/04/2012", *["03/04/2012"] * 9, "04/13/2012"), "but line 12"),
    "dates in no clear order": (dated(*["04/04/2012"] * 9, "03/04/2012"), "line 11 ('03/04/2012 10:00'): the date"),
    "notes": (HEADER + "u,1.0,2012-04-03,1,1,\n" + GOOD * 9 + "2.0,3.0,13/4/2012 10:00,1,1,\n", "such as '1.0'"),
    "late key": (json_lines(*[ROW] * 9, ROW | {"user_id": 3, "private": True}), "private=True"),
    "late better key": (json_lines(*[ROW] * 9, ROW | {"timestamp": 1333476000}), "9 of 10 rows"),
    "late needed key": (json_lines({"a": 1}, [], ROW | {"lat": [1]}, *[ROW] * 300), "line=3"),
}


def outcome(data, **options):
    try:
        checkins = read_checkins(data, **options)
    except NextstopError as error:
        return str(error)
    return repr((list(checkins), checkins.catalogue, checkins.findings, checkins.digest()))


@pytest.mark.parametrize("case", FILES)
def test_tiny_batches_read_a_file_like_one_batch(write, monkeypatch, case):
    content, shown = FILES[case]
    path = write(content)
    whole = outcome(path)
    assert shown in whole
    monkeypatch.setattr(rules, "BATCH_ROWS", 1 if len(content) < 1000 else 7)
    monkeypatch.setattr(rules, "BLOCK_CHARS", 64 * rules.BATCH_ROWS)
    assert outcome(path) == whole


def test_tiny_batches_read_tables_parts_and_a_catalogue_like_one_batch(write, monkeypatch):
    data = [
        frame(),
        write(FILES["late proof of month first"][0]),
        write(HEADER + GOOD.replace(",p,", ",q,"), "last.csv"),
    ]
    places = write("poi_id,lat,lon,private\n" + "".join(f"p{n % 90 + 1},5,{n},no\n" for n in range(100)), "places.csv")
    whole = outcome(data, places=places)
    assert "Place(poi_id='p1', latitude=5.0, longitude=0.0, category='c" in whole
    monkeypatch.setattr(rules, "BATCH_ROWS", 7)
    monkeypatch.setattr(rules, "BLOCK_CHARS", 400)
    assert outcome(data, places=places) == whole


def test_a_pipe_is_read_though_it_cannot_go_back():
    reading, writing = os.pipe()
    os.write(writing, gzip.compress((HEADER + GOOD).encode()))
    os.close(writing)
    with os.fdopen(reading):
        assert [row.user_id for row in read_checkins(f"/dev/fd/{reading}")] == ["u"]
