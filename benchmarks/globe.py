"""Synthetic check-ins by the million, in cities around the globe. They have a real stream's shape, and little to learn.

Usage: python benchmarks/globe.py CHECKINS USERS PLACES OUT.parquet
"""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

CITIES = [
    (-16.8, 179.99),  # astride the date line
    (78.2, 15.6), (40.7, -74.0), (35.7, 139.7), (-33.9, 151.2), (27.7, 85.3), (51.5, -0.1), (-23.5, -46.6),
]  # fmt: skip
PLACES_IN_A_CITY, PLACES_IN_A_STREET, CATEGORIES, DAYS = 10_000, 100, 250, 365


def globe(checkins: int, users: int, places: int, seed: int = 0) -> pa.Table:
    """Every user and place has a check-in. A user returns to a few places, near home or famous, and tries many."""
    random, cities = np.random.default_rng(seed), max(1, places // PLACES_IN_A_CITY)
    size = places // cities
    more = np.column_stack([random.uniform(-50, 60, cities), random.uniform(-180, 180, cities)])
    streets = np.vstack([CITIES, more])[np.arange(places) // size % cities]
    streets += random.normal(0, 0.04, (places, 2))[np.arange(places) // PLACES_IN_A_STREET]
    north, east = (streets + random.normal(0, 0.003, (places, 2))).T
    category = (CATEGORIES ** random.random(places)).astype(int)

    activity, home = random.lognormal(0, 1, users), np.sort(random.integers(cities * size, size=users))
    user = random.choice(users, checkins, p=activity / activity.sum())
    user[:users] = np.arange(users)
    habit = (200 ** random.random(checkins) ** 2).astype(int)  # which of the user's places, by how usual it is
    lots = random.random((1 << 20, 2))[(user * 7919 + habit * 104_729) % (1 << 20)]  # the same for each return
    famous = (size ** lots[:, 1]).astype(int) * 7919
    place = home[user] // size * size + np.where(lots[:, 0] < 0.4, famous, home[user] + (lots[:, 1] * 300)) % size
    place = place.astype(int)
    place[-places:], user[-places:] = np.arange(places), home.searchsorted(np.arange(places)).clip(max=users - 1)

    hour = 7 + category[place] * 7 % 16 + random.normal(0, 1.5, checkins) - east[place] / 15
    time_s = 1_704_067_200 + 86_400 * random.integers(DAYS, size=checkins) + (3600 * hour).astype(int)
    order = np.argsort(time_s, kind="stable")
    user, place = user[order], place[order]

    def named(prefix: str, count: int, rows: np.ndarray) -> pa.Array:
        return pa.DictionaryArray.from_arrays(rows, [f"{prefix} {row}" for row in range(count)]).cast(pa.string())

    columns = {
        "user_id": named("user", users, user),
        "poi_id": named("place", places, place),
        "timestamp": pa.array(time_s[order], pa.timestamp("s", tz="UTC")),
        "latitude": north[place],
        "longitude": (east[place] + 180) % 360 - 180,
        "category": named("kind", CATEGORIES, category[place]),
    }
    return pa.table(columns)


if __name__ == "__main__":
    pq.write_table(globe(*map(int, sys.argv[1:4])), sys.argv[4])
