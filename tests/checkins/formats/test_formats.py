"""However the same check-ins are saved, they read the same."""

import contextlib
import gzip
import io
import json
import random
import unicodedata
from datetime import datetime

import pandas as pd
import pyarrow as pa
import pytest

from nextstop.checkins.reader import read_checkins
from nextstop.checkins.records import Checkin, Place
from nextstop.errors import NextstopError

HEADER = "user_id,poi_id,timestamp,latitude,longitude,category\n"
ROWS = "1,10,2012-04-03T14:00:00-04:00,40.5,-74.25,Café\n2,20,2012-12-01T09:00:00-05:00,40.75,-73.5,Bar\n"
CLEAN = HEADER + ROWS
EXPECTED = [
    Checkin("1", Place("10", 40.5, -74.25, "Café"), 1_333_476_000, -4 * 3600),
    Checkin("2", Place("20", 40.75, -73.5, "Bar"), 1_354_370_400, -5 * 3600),
]


def frame():
    return pd.read_csv(io.StringIO(CLEAN))


def parquet():
    return frame().to_parquet()


SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": frame().to_csv(index=False, decimal=","),
    "all quoted": frame().to_csv(index=False, quoting=1),
    "quoted tabs": frame().to_csv(index=False, quoting=1, sep="\t"),
    "index column": frame().to_csv(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "windows code page": CLEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Visits, by user\nExported 1/2/2013\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n  \n,,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "separator after rows only": HEADER + ROWS.replace("\n", ",\n"),
    "separator after header only": HEADER.replace("\n", ",\n") + ROWS,
    "files joined": CLEAN.replace("Café\n", "Café\n" + HEADER),
    "other headers": "User ID,venueId,Check-in Time,Lat (deg),LNG,venue category\n" + ROWS,
    "typographic minus": CLEAN.replace(",-", ",\N{MINUS SIGN}"),
    "date and time apart": CLEAN.replace("timestamp", "date,time").replace("T", ","),
    "a date with midnight, and a time": "user_id,poi_id,date,time,lat,lon,category,created_at\n"
    "1,10,2012-04-03 0:00,14.00,40.5,-74.25,Café,2013-01-01\n"
    "2,20,2012-12-01 12:00:00 AM,9:00,40.75,-73.5,Bar,2013-01-01\n",
    "a date in UTC, and a time": "user_id,poi_id,Date (GMT),Time,lat,lon,category\n"
    "1,10,2012-04-03,18:00,40.5,-74.25,Café\n2,20,2012-12-01,14:00,40.75,-73.5,Bar\n",
    "a space before quotes": frame().to_csv(index=False, quoting=1).replace(",", ", "),
    "json lines": frame().to_json(orient="records", lines=True),
    "json lines with float ids": frame().astype({"user_id": float}).to_json(orient="records", lines=True),
    "json array": frame().to_json(orient="records"),
    "parquet": parquet(),
    "gzipped parquet": gzip.compress(parquet()),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_reads_the_same_however_it_is_saved(write, how):
    checkins = read_checkins(write(SAVED[how]))
    assert list(checkins) == EXPECTED
    assert (checkins.findings.rows, checkins.findings.rejected) == (2, ())


@pytest.mark.parametrize("text", ["Vaë Mötü-Beçgélâ", "贯郡苍棘", "Кофейня", "👩‍🔬 ✅"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_unicode_is_never_taken_for_another_encoding(write, text, encoding):
    content = f"{text}\n" + HEADER + ROWS.replace("Café", text) * 10
    assert read_checkins(write(content.encode(encoding))).table["category"][0].as_py() == text


def test_a_guessed_encoding_is_stated(write):
    (note,) = read_checkins(write(CLEAN.encode("cp1252"))).findings.notes
    assert "cp1252" in note.text


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("Windows-1251", "Кофейня,Аптека,Станция"),
        ("cp1250", "Kawiarnia Łódź,Siłownia,Księgarnia,Plaża"),
        ("cp1253", "Καφετέρια,Εστιατόριο"),
        ("shift-jis", "ラーメン屋,コンビニ"),
        ("cp949", "카페,지하철역"),
    ],
)
def test_another_code_page_is_asked_for_and_then_read_beside_unicode(write, encoding, names):
    rows = [
        f"{n:036},{n:036},1333476000,40.5,-74.25,{name}\n" for n, name in enumerate([*names.split(","), *["Bar"] * 20])
    ]
    path = write((HEADER + "".join(rows)).encode(encoding), "other.csv")
    with pytest.raises(NextstopError, match=r"other\.csv line 2 is not text in utf_8.*--encoding"):
        read_checkins(path)
    assert read_checkins([path, write(CLEAN)], encoding=encoding).categories == {*names.split(","), "Café", "Bar"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("shift", range(4))
def test_a_long_file_is_decoded_by_its_first_accent_wherever_that_is(write, monkeypatch, encoding, shift):
    monkeypatch.setattr("nextstop.checkins.validation.rules.MAX_LINE_CHARS", 256)
    name = "Café" if encoding == "cp1252" else "☕🍰" * 9
    rows = [f"{n},{n},1333476000,40.5,-74.25,{'Bar' if n < 30 else name}\n" for n in range(90)]
    assert read_checkins(write((" " * shift + HEADER + "".join(rows)).encode(encoding))).categories == {"Bar", name}


@pytest.mark.parametrize("limit", [256, 1 << 20])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("stray", [ROWS.encode("cp1252"), ROWS.encode()[: ROWS.index("é") + 1]])
def test_a_stray_byte_in_utf_8_is_refused_by_its_line(write, monkeypatch, limit, mark, stray):
    monkeypatch.setattr("nextstop.checkins.validation.rules.MAX_LINE_CHARS", limit)
    with pytest.raises(NextstopError, match="line 42 is not text in utf_8"):
        read_checkins(write((mark + HEADER + ROWS * 20).encode() + stray))


@pytest.mark.parametrize(
    "name", ["Joe\N{RIGHT SINGLE QUOTATION MARK}s", "£££", "½", "20°", "5 €", "„Groß“", "Æbleø", "à", "®"]
)
def test_western_text_needs_no_option(write, name):
    assert read_checkins(write(CLEAN.replace("Café", name).encode("cp1252"))).categories == {name, "Bar"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16-le", "UTF-16BE", "mac_roman", "cp850"])
def test_any_encoding_can_be_named(write, encoding):
    assert list(read_checkins(write(CLEAN.encode(encoding)), encoding=encoding)) == EXPECTED


def test_headers_with_other_names_are_stated(write):
    (note,) = read_checkins(
        write(CLEAN.replace("user_id,poi_id,timestamp", "User ID,location,created_at"))
    ).findings.notes
    assert note.text.startswith("Reading 'location' as poi_id, 'created_at' as timestamp.")


@pytest.mark.parametrize(("whose", "kept"), [("user", {None}), ("place", {"place 0", "place 1", "place 2"})])
def test_peoples_names_do_not_become_those_of_places(read_rows, whose, kept):
    visits = [{"user": user, "place": place} for user in range(3) for place in range(3)]
    rows = [f"{each['user']},{each['place']},1333476000,1,1,{whose} {each[whose]}" for each in visits]
    assert set(read_rows(*rows, more=",name").table["name"].to_pylist()) == kept


TABLES = {
    "text times": lambda table: table,
    "float ids": lambda table: table.astype({"user_id": float, "poi_id": "Int64"}),
    "categorical": lambda table: table.astype("category"),
    "mixed objects": lambda table: table.assign(user_id=pd.Series([1.0, "2"], dtype=object)),
    "index": lambda table: table.set_index(["user_id", "timestamp"]),
    "datetimes": lambda table: table.assign(timestamp=table.timestamp.map(datetime.fromisoformat)),
    "utc": lambda table: table.assign(timestamp=pd.to_datetime(table.timestamp, utc=True).dt.as_unit("ns")),
    "zoned": lambda table: table.assign(
        timestamp=pd.to_datetime(table.timestamp, utc=True).dt.tz_convert("US/Eastern")
    ),
    "zoneless": lambda table: table.assign(timestamp=pd.to_datetime(table.timestamp.str[:19])),
    "epoch": lambda table: table.assign(timestamp=[1_333_476_000, 1_354_370_400]),
    "epoch floats": lambda table: table.assign(timestamp=[1_333_476_000e3, 1_354_370_400e3]),
    "arrow": pa.Table.from_pandas,
    "several": lambda table: [table[1:], table[:0], table[:1]],
}


@pytest.mark.parametrize("how", TABLES)
def test_a_table_reads_like_its_file(how):
    assert list(read_checkins(TABLES[how](frame()))) == EXPECTED


def test_ids_are_text(read_rows, write):
    ids = ["007", "7", "NA", "null", "1e3", "12345678901234567890123"]
    assert read_rows(*(f"{id_},a,1333476000,1,1" for id_ in ids)).table["user_id"].to_pylist() == ids
    row = {"poi_id": "a", "timestamp": 1333476000, "latitude": 1, "longitude": 1}
    lines = "\n".join(json.dumps(row | {"user_id": id_}) for id_ in ["007", 7, 2**64 + 1])
    assert read_checkins(write(lines)).table["user_id"].to_pylist() == ["007", "7", "18446744073709551617"]


def test_a_float_id_that_has_lost_digits_is_refused():
    with pytest.raises(NextstopError, match=r"exact whole number: row 2"):
        read_checkins(frame().assign(user_id=[1.0, 2.0**60]))


def test_a_folder_gives_its_parts_without_its_markers(write, tmp_path):
    first, second = ROWS.splitlines(keepends=True)
    write(HEADER + second, "parts/day=1/part-0.csv")
    write(gzip.compress((HEADER + first).encode()), "parts/day=2/part-0.csv.gz")
    write(HEADER, "parts/part-1.csv")
    for name, content in {"_SUCCESS": "{}", ".part-0.crc": "crc", "_temporary/part-9.csv": "x", "part-2": ""}.items():
        write(content, f"parts/{name}")
    assert list(read_checkins(str(tmp_path / "parts"))) == EXPECTED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1\t10\tc1\tCafé\t40.5\t-74.25\t-240\tTue Apr 03 18:00:00 +0000 2012\n", EXPECTED[0]),
        (
            "1\t2012-04-03T18:00:00Z\t40.5\t-74.25\t10\n",
            Checkin("1", Place("10", 40.5, -74.25), 1_333_476_000, -4 * 3600),
        ),
        ("1\t10\tc1\tCafé\t40.5\t-74.25\t-240\tTue Apr 03 18:00:00 +0000 2012\r\n".encode("latin-1"), EXPECTED[0]),
        (  # 09:30 on 3 January 2001 in Singapore is 01:30 UTC
            "USER_1\tLOC_1\t1.3,103.85\t09:30\t2\n",
            Checkin("USER_1", Place("LOC_1", 1.3, 103.85), 978_307_200 + 2 * 86_400 + 5400, 8 * 3600),
        ),
    ],
)
def test_public_layouts_need_no_header(write, text, expected):
    assert list(read_checkins(write(text))) == [expected]


def test_chosen_headers_win_over_usual_ones(write):
    path = write(CLEAN.replace("user_id,poi_id", "Mitglied,user"))
    assert list(read_checkins(path, columns={"user_id": "mitglied", "poi_id": "user"})) == EXPECTED


@pytest.mark.parametrize("how", ["clean", "gzip", "all quoted", "utf-16", "json lines", "json array", "parquet"])
def test_a_damaged_file_is_read_or_refused_but_never_crashes(write, how):
    whole = SAVED[how].encode() if isinstance(SAVED[how], str) else SAVED[how]
    rng = random.Random(0)
    for _ in range(25):
        at = rng.randrange(len(whole))
        insert = rng.choice([b'"', b"\n", b",", b"\0", b"\xff", b"9" * 30, b"{", b""])
        with contextlib.suppress(NextstopError):
            read_checkins(write(whole[:at] + insert + (whole[at + 1 :] if insert else b"")))
