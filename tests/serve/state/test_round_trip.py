"""Whatever is accepted live is read back from an export as the same check-ins."""

import contextlib
import random

import pandas as pd
import pytest

from builders import checkin
from nextstop import read_checkins
from nextstop.checkins.validation.values import make_checkin
from nextstop_serve.state.exporting import export
from nextstop_serve.state.store import Store
from service import row

FORMATS = "live.parquet", "live.csv", "live.csv.gz"
HEADER = "user_id;poi_id;timestamp;latitude;longitude;category;name;zone;private;date"
PIECES = [
    *"a7é😀 \t\n\r\0\x01\x1a\x1c\x85\xa0\u2028\u200b\ufeff\u0301\u0328\U00010efd\"',;|=+-@\\",
    *["\r\n", "NA", "null", "1.0", "user_id", "poi_id", '\n{"a":', f"\n{HEADER}\n", "x" * 250],
]
OFFSETS = ["", "Z", "-00:00", "+05:45", "+05:07", "-03:30:15", "+14:00", "-14:00", "+14:01", "+20:00", "+00:00:01"]
POSITIONS = [(6.3, -10.8), (51.5, -0.1), (1.87, -157.43), (90.0, 180.0), (-0.0, 5e-324), (0.1 + 0.2, -74.0)]


def odd_rows(count, seed=0):
    draw = random.Random(seed)

    def text():
        return "".join(draw.choices(PIECES, k=draw.randint(1, 4)))

    for number in range(count):
        day = draw.choice(["1971-06-01", "2012-03-11", "2012-11-04"])  # Monrovia was at -00:44:30 until 1972
        clock = f"{day}T02:30:59{draw.choice(['', '.5', '.000001', '.9999995'])}{draw.choice(OFFSETS)}"
        latitude, longitude = draw.choice(POSITIONS)
        yield {
            "user_id": text(),
            "poi_id": f"{text()}{number}{text()}",
            "timestamp": draw.choice([clock, clock, draw.uniform(4e7, 1.7e9), draw.uniform(1e17, 1.7e18)]),
            "latitude": latitude,
            "longitude": longitude,
            "private": draw.choice([None, True, False]),
        } | {column: draw.choice([None, text()]) for column in ("category", "name", "zone")}


def read_back(state, folder, *others):
    for name in FORMATS:
        export(state, folder / name, force=True)
        yield list(read_checkins([*others, folder / name]))


def test_whatever_is_accepted_is_read_back_from_every_format(client, state, tmp_path):
    sent = [each for each in odd_rows(300) if client.try_check_in(each).is_success]
    assert 100 < len(sent) < 300
    expected = sorted((make_checkin(**each) for each in sent), key=lambda checkin: checkin.time_s)
    assert list(read_back(state, tmp_path)) == [expected] * 3


@pytest.mark.parametrize("name", ['a\n{"b": 1}', f"a;{HEADER};b", "a\n" + "1,2,3,4,5,6,7,8,,,,\n" * 5 + "b"])
def test_a_name_does_not_pass_for_the_start_of_the_file(client, state, tmp_path, name):
    client.check_in(sent := row(poi_id="new", latitude=45.1, longitude=9.4, name=name))
    assert list(read_back(state, tmp_path)) == [[make_checkin(**sent)]] * 3


@pytest.mark.parametrize(
    "columns",
    [{}, dict.fromkeys(("category", "name", "zone", "private")), {"name": [f"Person {n // 3}" for n in range(90)]}],
    ids=["no names", "empty names", "names of users"],
)
def test_exported_names_are_kept_beside_older_data(client, state, tmp_path, columns):
    at = {"latitude": 45.1, "longitude": 9.4}
    old = pd.DataFrame([row(f"old-{n // 3}", f"p{n % 5}", n, **at) for n in range(90)]).assign(**columns)
    client.check_in(*(row(f"new-{n}", f"p{n}", 100, name=f"Bar {n}", **at) for n in range(5)))
    for checkins in read_back(state, tmp_path, old):
        assert [each.place.name for each in checkins] == [None] * 90 + [f"Bar {n}" for n in range(5)]


def test_an_offset_that_only_an_earlier_release_accepted_is_exported_as_the_same_instant(state, tmp_path):
    with contextlib.closing(Store(state)) as store:
        store.add_checkins([stored := checkin("u", "a", 0, offset_hours=20)])
    export(state, tmp_path / "live.csv")
    assert [each.time_s for each in read_checkins(tmp_path / "live.csv")] == [stored.time_s]
