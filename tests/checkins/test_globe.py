"""One file with places all over the world."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from summaries import summarise

# Each place, and its local day and hour at noon UTC on 15 January and on 15 July 2023.
PLACES = {
    "Pacific/Fiji": ((-16.8, 179.99), (16, 0), (16, 0)),
    "Asia/Anadyr": ((66.32, -179.12), (16, 0), (16, 0)),  # beyond 180°, but before the date line
    "Pacific/Kiritimati": ((1.87, -157.43), (16, 2), (16, 2)),
    "Pacific/Apia": ((-13.83, -171.77), (16, 1), (16, 1)),
    "Pacific/Pago_Pago": ((-14.28, -170.7), (15, 1), (15, 1)),  # the same hour as Apia, a day earlier
    "Etc/GMT-12": ((30, 179.999), (16, 0), (16, 0)),  # at sea, on either side
    "Etc/GMT+12": ((30, -179.999), (15, 0), (15, 0)),
    "Antarctica/McMurdo": ((-89.99, 139.27), (16, 1), (16, 0)),
    "Arctic/Longyearbyen": ((78.22, 15.63), (15, 13), (15, 14)),
    "America/New_York": ((40.72, -74.0), (15, 7), (15, 8)),
    "Australia/Sydney": ((-33.87, 151.2), (15, 23), (15, 22)),
    "Asia/Kathmandu": ((27.7, 85.3), (15, 17), (15, 17)),
}
NOONS = [datetime(2023, month, 15, 12, tzinfo=UTC) for month in (1, 7)]
SPELLINGS = {
    "utc": lambda local: local.astimezone(UTC).isoformat(),
    "offset": lambda local: local.isoformat(),
    "zoneless": lambda local: local.replace(tzinfo=None).isoformat(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_place_has_its_own_local_day_and_hour(read_rows, spelling):
    checkins = read_rows(
        *(
            f"u,{zone},{SPELLINGS[spelling](noon.astimezone(ZoneInfo(zone)))},{north},{east}"
            for zone, ((north, east), *_) in PLACES.items()
            for noon in NOONS
        )
    )
    assert checkins.times_s.tolist() == [noon.timestamp() for noon in NOONS for _ in PLACES]
    clocks = [datetime.fromtimestamp(row.time_s, UTC) + timedelta(seconds=row.utc_offset_s) for row in checkins]
    expected = [seasons[season] for season in (0, 1) for _, *seasons in PLACES.values()]
    assert [(clock.day, clock.hour) for clock in clocks] == expected
    assert summarise(checkins).by_hour == [sum(hour == each for _, each in expected) for hour in range(24)]
    areas = summarise(checkins).top_areas
    bounds = {"south": 40.7, "north": 40.7, "west": -74.0, "east": -74.0}
    assert areas[0] == {"time_zone": "America/New_York", "places": 1, **bounds}
    assert not any("not those of the place" in note.text for note in checkins.findings.notes)
