"""The counts are those that come with the data sets."""

import pandas as pd
import pytest

from nextstop.checkins.reader import read_checkins
from summaries import summarise


@pytest.mark.parametrize(
    ("data", "rows", "users", "places", "duplicates"),
    [
        ("foursquare-nyc", 147_938, 1_083, 5_135, 458),
        ("foursquare-tokyo", 8_261, 1_467, 4_331, 26),
        ("foursquare-singapore", 194_108, 2_321, 5_596, 1_082),
        ("gowalla-nyc/checkins.txt.gz", 138_957, 7_115, 21_509, 6),
    ],
)
def test_a_public_set_reads_whole(real_data, data, rows, users, places, duplicates):
    checkins = read_checkins(real_data / data)
    summary = summarise(checkins)
    assert (summary.rows, summary.users, summary.places, summary.duplicates) == (rows, users, places, duplicates)
    assert summary.checkins == rows - duplicates
    assert checkins.findings.stand_in_calendar == ("singapore" in data)
    assert 2 <= summary.by_hour.index(min(summary.by_hour)) <= 5, "a city sleeps at night, by its own clock"


def test_the_original_tokyo_download_reads_like_its_csv(real_data, write):
    (path,) = (real_data / "foursquare-tokyo").glob("*.csv")
    original = pd.read_csv(path, dtype=str).to_csv(sep="\t", header=False, index=False).encode("latin-1")
    assert read_checkins(write(original, "TKY.txt")).table == read_checkins(path).table


def test_gowalla_venues_name_the_places_and_keep_their_quotes(real_data):
    folder = real_data / "gowalla-nyc"
    checkins = read_checkins(folder, places=folder / "venues.tsv")
    lines = (folder / "venues.tsv").read_text(encoding="utf-8").splitlines()
    quoted = {poi_id: name.strip() for poi_id, name, *_ in (line.split("\t") for line in lines) if '"' in name}
    assert len(checkins.catalogue) == len(lines)
    assert {place.poi_id: place.name for place in checkins.catalogue if place.poi_id in quoted} == quoted
