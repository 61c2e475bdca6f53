"""What warehouses, APIs and spreadsheets export."""

import bz2
import io
import json
import zipfile
from datetime import UTC, datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nextstop.checkins.reader import read_checkins
from nextstop.checkins.records import Checkin, Place
from nextstop.checkins.validation import rules
from nextstop.checkins.validation.rules import Cause
from nextstop.checkins.validation.values import make_checkin
from nextstop.errors import NextstopError

NINE_S = 1_710_421_200  # 09:00 on 14 March 2024 in New York
ROW = {"user_id": "ann", "poi_id": "p", "timestamp": NINE_S, "latitude": 40.71, "longitude": -74.01, "category": "Cafe"}
VISIT = Checkin("ann", Place("p", 40.71, -74.01, "Cafe"), NINE_S, -4 * 3600)
VENUE = {"id": "p", "location": {"lat": 40.71, "lng": -74.01}, "categories": [{"id": "c1", "name": "Cafe"}]}
NESTED = {"createdAt": NINE_S, "user": {"id": "ann", "name": "Ann Lee"}, "venue": VENUE}


def without(*keys, **more):
    return {key: value for key, value in ROW.items() if key not in keys} | more


def csv(*rows):
    return pd.DataFrame(rows).to_csv(index=False)


def parquet(*rows, **options):
    pq.write_table(pa.Table.from_pylist(list(rows)), file := io.BytesIO(), **options)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def placed(**position):
    return csv(without("latitude", "longitude", **position))


SHEET = [list(ROW), list((ROW | {"timestamp": datetime(2024, 3, 14, 9)}).values())]
POINT = {"type": "Point", "coordinates": [-74.01, 40.71]}
FEATURE = {"type": "Feature", "properties": without("latitude", "longitude"), "geometry": POINT}
SAVED = {
    "zstd": pa.compress(csv(ROW).encode(), "zstd", asbytes=True),
    "bzip2": bz2.compress(csv(ROW).encode()),
    "json array": json.dumps([ROW]),
    "indented json array in utf-16": json.dumps([ROW], indent=2).encode("utf-16"),
    "indented objects": json.dumps(ROW, indent=2) * 2,
    "nested json lines": f"{json.dumps(NESTED)}\n" * 2,
    "a list within an answer": json.dumps({"meta": {"errors": []}, "response": {"items": [NESTED]}}),
    "one object with a list of its own": json.dumps(NESTED),
    "geojson": json.dumps({"type": "FeatureCollection", "features": [FEATURE]}),
    "nested parquet": parquet(NESTED),
    "spark's times": parquet(ROW | {"timestamp": datetime(2024, 3, 14, 13)}, use_deprecated_int96_timestamps=True),
    "decimal degrees": parquet(ROW | {"latitude": Decimal("40.710000"), "longitude": Decimal("-74.010000")}),
    "wkt": placed(geom="SRID=4326;POINT(-74.01 40.71)"),
    "a pair in brackets": placed(coordinates="[-74.01, 40.71]"),
    "a pair whose header gives its order": placed(lat_lon="[40.71, -74.01]"),
    "longitude first": placed(lon_lat="-74.01,40.71"),
    "geojson in a cell": placed(geometry=json.dumps(POINT)),
    "hemispheres": csv(ROW | {"longitude": 74.01, "N/S": "N", "E/W": "W"}),
    "a zone column": csv(ROW | {"timestamp": "2024-03-14 13:00", "timezone": "UTC"}),
    "a zone column that names a city": csv(ROW | {"timestamp": "2024-03-14 14:00", "tz": "Europe/Berlin"}),
    "a zone column beside an instant": csv(ROW | {"timezone": "Pacific Time (US & Canada)"}),
    "the visit's date beside the time of loading": csv(
        without("timestamp", visit_date="2024-03-14 09:00", created_at="2024-06-01T03:00:00Z")
    ),
    "two clocks that agree": csv(ROW | {"local_time": "14/03/2024 09:00", "updated_at": "2024-06-01 03:00"}),
    "mongodb": json.dumps([ROW | {"user_id": {"$oid": "ann"}, "timestamp": {"$date": "2024-03-14T13:00:00Z"}}]),
    "geojson with a feature on each line": '{"features": [\n' + ",\n".join([json.dumps(FEATURE)] * 3) + "\n]}",
    "an emoji cut in half": f"{json.dumps(ROW | {'comment': 'nice ' + chr(0xD83D)})}\n" * 2,
    "a row that holds a list of rows": json.dumps(ROW | {"history": [ROW | {"user_id": "bob", "name": "Old"}]}),
    "other columns whose names end like times": parquet(
        without("timestamp", created_at=NINE_S, amount_cents=900_000_000, event_time_id=b"\xff", user_created_at=1e9)
    ),
    "a date that is local midnight in utc": csv(
        *[without("timestamp", created_at=NINE_S, date="2024-03-14T04:00Z")] * 3
    ),
    "a workbook with microseconds": workbook(visits=[list(ROW), list((ROW | {"timestamp": NINE_S * 10**6}).values())]),
    "a workbook": workbook(notes=[["Exported by the data team"]], visits=[["Visits"], [], *SHEET], hidden=SHEET),
}


@pytest.mark.parametrize("how", SAVED)
def test_an_export_gives_the_right_check_in(write, how):
    assert list(read_checkins(write(SAVED[how]))) == [VISIT]


@pytest.mark.parametrize(
    ("content", "message", "columns"),
    [
        (
            csv(without("timestamp", local_time="2024-03-14 13:00", local_time_true="2024-03-14 09:00")),
            "'local_time' and 'local_time_true' give different times, as on line 2.*--column timestamp=",
            {"timestamp": "local_time_true"},
        ),
        (
            csv(without("timestamp", date="2024-03-14", attended_time="2024-03-14 09:00")),
            "'date' and 'attended_time'",
            {"timestamp": "attended_time"},
        ),
        (
            csv(without("timestamp", date="2024-03-14", time_of_day="9:00")),
            "'date' and 'time_of_day'",
            {"timestamp": "time_of_day"},
        ),
        (
            csv(without("timestamp", seen_time="2024-03-14 09:00", created_at="2024-06-01 03:00")),
            "'created_at' and 'seen_time'",
            {"timestamp": "seen_time"},
        ),
        (
            csv(without("timestamp", checkin_date="2024-03-14 09:00", started_at="2020-06-01 03:00")),
            "'started_at' and 'checkin_date'",
            {"timestamp": "checkin_date"},
        ),
        (csv(ROW | {"timezone_offset": 240}), "sign of 'timezone_offset' looks reversed", {"utc_offset": ""}),
        (
            csv(*[ROW | {"latitude": -74.01, "longitude": 40.71}] * 2),
            "look exchanged",
            {"latitude": "longitude", "longitude": "latitude"},
        ),
    ],
)
def test_a_doubt_stops_reading_until_a_column_is_named(write, content, message, columns):
    with pytest.raises(NextstopError, match=message):
        read_checkins(write(content))
    assert list(read_checkins(write(content), columns=columns)) == [VISIT]


@pytest.mark.parametrize("path", ["venue.categories.0.id", "venue.categories[0].id", "venue.categories.id"])
@pytest.mark.parametrize("save", [json.dumps, parquet])
def test_a_dotted_path_leads_into_lists(write, save, path):
    assert read_checkins(write(save(NESTED)), columns={"category": path}).categories == {"c1"}


def test_a_dotted_path_leads_into_json_within_a_cell(write):
    path = write(csv(ROW | {"details": json.dumps(VENUE)}))
    assert read_checkins(path, columns={"category": "details.categories.0.id"}).categories == {"c1"}


def test_a_users_name_is_never_the_places_and_unused_columns_are_named(write):
    checkins = read_checkins(write(json.dumps(NESTED | {"stars": 4})), columns={"category": ""})
    assert checkins.findings.unused_columns == ("user.name", "venue.categories", "stars")
    assert "Columns not used: 'user.name', 'venue.categories', 'stars'." in [n.text for n in checkins.findings.notes]


@pytest.mark.parametrize("given", ["visits", "visits/private=true", "visits/private=true/user_id=a%2Fb/0.parquet"])
def test_the_columns_in_folder_names_are_read(write, tmp_path, given):
    write(parquet(without("user_id")), "visits/private=true/user_id=a%2Fb/0.parquet")
    assert list(read_checkins(tmp_path / given)) == [
        VISIT._replace(user_id="a/b", place=VISIT.place._replace(private=True))
    ]


def test_a_files_own_column_wins_over_its_folders_and_hives_default_is_empty(write, tmp_path):
    write(csv(ROW), "user_id=bob/zone=__HIVE_DEFAULT_PARTITION__/date=2020-01-01/0.csv")
    assert list(read_checkins(tmp_path)) == [VISIT]


@pytest.mark.parametrize("given", ["", "table", "table/data/0.parquet"])
@pytest.mark.parametrize(
    ("log", "kind"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/1", "Hudi")]
)
def test_a_table_with_a_log_of_deletions_is_refused_by_name(write, tmp_path, given, log, kind):
    write(parquet(ROW), "table/data/0.parquet")
    write("{}", f"table/{log}")
    with pytest.raises(NextstopError, match=f"is a table of {kind}"):
        read_checkins(tmp_path / given)


@pytest.mark.parametrize("save", [parquet, None])
def test_decimal_ids_are_whole_numbers(write, save):
    rows = [ROW | {"user_id": Decimal(text)} for text in ("470.000000000", "0E-9", "1000.000000000")]
    assert read_checkins(write(save(*rows)) if save else pd.DataFrame(rows)).values("user_id") == ["470", "0", "1000"]


def test_a_databases_null_is_no_id_in_a_file_or_live(write):
    rows = [ROW | {"user_id": user} for user in ("\\N", "NULL", "NA", "[1]")]
    checkins = read_checkins(write(csv(*rows)), max_rejected=0.5)
    assert checkins.values("user_id") == ["NA", "[1]"]
    assert [(row.line, row.cause) for row in checkins.findings.rejected] == [(2, Cause.NO_ID), (3, Cause.NO_ID)]
    with pytest.raises(NextstopError, match="empty id"):
        make_checkin(**rows[0])


@pytest.mark.parametrize(
    ("written", "category"),
    [
        ("[{'url': '/categories/9'; 'name': \"Joe's Flat\"}]", "Joe's Flat"),
        ('{"primary": "Home", "alternate": ["Bar"]}', "Home"),
        ("['Bar', 'Home']", "Bar, Home"),
        ("[]", None),
        ("[closed] Bar", "[closed] Bar"),
    ],
)
def test_a_wrapped_category_gives_its_names_in_a_file_and_live(write, written, category):
    (row,) = read_checkins(write(csv(ROW | {"category": written})))
    assert row.place.category == make_checkin(**ROW | {"category": written}).place.category == category


@pytest.mark.parametrize(
    ("written", "name"),
    [(r'"The \"Blue\", Door"', 'The "Blue", Door'), (r'"12\""', '12"'), ('"C:\\"', "C:\\"), (r'"a\"",b"', r"a\",b")],
)
def test_a_quote_may_be_doubled_or_follow_a_backslash(read_rows, written, name):
    assert read_rows(f"u,p,{NINE_S},1,1,{written}", more=",name", padding=3).values("name")[-1] == name


def test_a_catalogue_may_say_is_open_and_categories(write):
    places = write(json.dumps([{"business_id": "p", "is_open": 0, "categories": ["Bars", "Food"]}]), "places.json")
    assert read_checkins(write(csv(ROW)), places=places).catalogue == (Place("p", category="Bars, Food", closed=True),)


@pytest.mark.parametrize(
    ("row", "header"),
    [("ann\tp\tThu Mar 14 13:00:00 +0000 2024\t-240\n", None), (f"p;{NINE_S};x;ann\n", "poi_id, timestamp,,user_id")],
)
def test_files_without_a_header_are_read_by_layout_or_by_the_names_given(write, row, header):
    places = write("p\t40.71\t-74.01\tCafe\tUS\n", "places.txt")
    (checkin,) = read_checkins(write(row), places=places, header=header)
    assert checkin == VISIT._replace(place=Place("p", 40.71, -74.01))


def test_a_workbooks_bad_rows_are_named_and_its_sheet_is_never_guessed(write):
    rows = [["Title"], *SHEET, ["two\nlines", 7.0, *SHEET[1][2:]], [], ["bob", "p", "soon", 1, 1]]
    checkins = read_checkins(write(workbook(visits=rows)), max_rejected=0.5)
    assert (checkins.values("poi_id"), [row.line for row in checkins.findings.rejected]) == (["p", "7"], [6])
    with pytest.raises(NextstopError, match="sheets 'march', 'april'"):
        read_checkins(write(workbook(march=SHEET, april=SHEET)))


def test_a_workbook_with_a_cell_far_out_is_refused_before_it_fills_the_memory(write):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["CQ1048576"] = 1
    book.save(file := io.BytesIO())
    with pytest.raises(NextstopError, match="over the limit"):
        read_checkins(write(file.getvalue()))


def zipped():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("visits.csv", csv(ROW))
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a":' * 50_000 + "1" + "}" * 50_000, "nested deeper than the limit"),
        (("{" + '"a":' + "[" * 50_000 + "]" * 50_000 + "}\n") * 2, "nested deeper than the limit"),
        (json.dumps([ROW] * 40_000), "over the limit of 1 GB"),
        (pd.DataFrame([ROW] * 2000).to_json(), "orient='records'"),
        (zipped(), "Unpack it"),
        (b"Obj\x01\x00", "is Avro"),
    ],
    ids=range(6),
)
def test_what_is_past_a_limit_or_not_read_is_refused_by_name(write, monkeypatch, content, message):
    monkeypatch.setattr(rules, "MAX_JSON_BYTES", 1 << 20)
    with pytest.raises(NextstopError, match=message):
        read_checkins(write(content))


def test_the_share_of_bad_rows_is_a_share(write):
    with pytest.raises(NextstopError, match="from 0 to 1"):
        read_checkins(write(csv(ROW)), max_rejected=20)
    with pytest.raises(NextstopError, match="Every row is bad"):
        read_checkins(write(csv(ROW | {"timestamp": datetime(2999, 1, 1, tzinfo=UTC)})), max_rejected=1)


def test_a_folders_time_and_position_never_replace_the_files_own(write, tmp_path):
    row = without("timestamp", "latitude", "longitude", date="2024-03-14 09:00", lat_lon="40.71,-74.01")
    write(csv(row), "ts=1712000000/lat=40/lon=-74/0.csv")
    write("[]", "empty.json")
    assert list(read_checkins(tmp_path)) == [VISIT]


def test_one_odd_value_does_not_hide_the_nested_columns_of_other_rows(write):
    rows = [ROW | {"venue": venue, "timestamp": NINE_S + n} for n, venue in enumerate([{"private": True}, [], ""])]
    assert read_checkins(write(json.dumps(rows))).values("private") == [True, None, None]


@pytest.mark.parametrize("places", ["poi_id,latitude,longitude\n", "poi_id,geom,position\np,0101000020E61000,1\n"])
def test_a_catalogue_may_be_empty_or_have_a_geometry_that_is_not_read(write, places):
    assert list(read_checkins(write(csv(ROW)), places=write(places, "places.csv"))) == [VISIT]


@pytest.mark.parametrize("separator", [",", "\t"])
def test_sparks_quoting_is_read_beside_separators_and_across_lines(write, separator):
    names = ['12", pizza', 'two\n"lines"', '"Joe', '5"']
    cells = [
        [f"u{n}", "p", str(NINE_S), "1", "1", '"' + name.replace('"', '\\"') + '"'] for n, name in enumerate(names)
    ]
    rows = [["user_id", "poi_id", "time", "lat", "lon", "zone"], *cells]
    assert read_checkins(write("".join(f"{separator.join(row)}\n" for row in rows))).values("zone") == names
