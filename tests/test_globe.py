"""One stream with people all over the globe."""

import numpy as np
import pandas as pd
import pytest

from builders import experience_of, quick_config
from nextstop import Recommender, read_checkins
from nextstop.evaluation.report.charts import crowd_map
from nextstop.evaluation.report.density_map import density_map
from nextstop.learning import Agent

CITIES = {
    "Pacific/Fiji": (-16.8, 179.995, -179.995),
    "Asia/Kathmandu": (27.7, 85.3, 85.31),
    "America/New_York": (40.7, -74.0, -73.99),  # whose clocks go forward on the ninth of March
}


def trained(cities):
    """Everyone has coffee at eight, local time, and a drink a kilometre further east at nine in the evening."""
    rows = [
        (
            f"{zone} {user}",
            f"{zone} {kind}",
            pd.Timestamp(2025, 3, day, hour, user, tz=zone).tz_convert("UTC"),
            north,
            east,
        )
        for zone in cities
        for north, *easts in [CITIES[zone]]
        for kind, hour, east in zip(("cafe", "bar"), (8, 21), easts, strict=True)
        for day in range(1, 21)
        for user in range(6)
    ]
    agent = Agent.untrained(quick_config(replay__early_updates=3))
    table = pd.DataFrame(rows, columns=["user_id", "poi_id", "timestamp", "latitude", "longitude"]).assign(
        category="Pub"
    )
    experience_of(agent, read_checkins(table))
    return agent


@pytest.fixture(scope="module")
def model():
    return Recommender(trained(CITIES))


@pytest.mark.parametrize("zone", CITIES)
def test_a_stranger_gets_what_is_open_by_the_local_clock_and_nothing_from_afar(model, zone):
    north, *easts = CITIES[zone]
    between = north, 180 if zone == "Pacific/Fiji" else np.mean(easts)
    for hour, kinds in (8, ["cafe", "bar"]), (21, ["bar", "cafe"]):
        at = pd.Timestamp(2025, 3, 22, hour, tz=zone).timestamp()
        answer = model.recommend("stranger", at=at, near=between, radius_km=2)["recommendations"]
        assert [each["poi_id"] for each in answer] == [f"{zone} {kind}" for kind in kinds]


def test_the_map_of_a_town_on_the_date_line_is_in_one_piece():
    (cells,) = crowd_map(density_map(trained(["Pacific/Fiji"]).graph)).data
    assert len(cells.x) == 2
    assert np.ptp(cells.x) < 0.05
