"""The time and peak memory of `read_checkins`, as one line of JSON.

Usage: python benchmarks/reading.py FILE. If FILE does not exist, it is made in place of being read: a name such as
10000000.csv, 1000000.csv.gz, 1000000.jsonl or 1000000.parquet gives its rows and its format.
"""

import json
import resource
import sys
import time
from pathlib import Path

USERS, PLACES = 200_000, 500_000


def generate(path: Path) -> None:
    """Write check-ins at named places all over the globe, with ids of 36 characters and UTC times, in random order."""
    import duckdb

    duckdb.sql(f"""
        FROM (FROM range({int(path.name.split(".")[0])}) AS t(n) SELECT n, hash(n, 1) % {PLACES} AS place)
        SELECT md5((hash(n) % {USERS})::TEXT)::UUID::TEXT AS user_id, md5('p' || place)::UUID::TEXT AS poi_id,
            strftime(make_timestamp_ms(1000 * (1704067200 + hash(n, 2) % 31536000)::BIGINT), '%xT%XZ') AS timestamp,
            round(hash(place, 3) % 110000000 / 1e6 - 50, 6) AS latitude,
            round(hash(place, 4) % 360000000 / 1e6 - 180, 6) AS longitude,
            'Kind ' || place % 250 AS category, 'Place number ' || place AS name
    """).create_view("generated")
    duckdb.execute("COPY generated TO '" + str(path).replace("'", "''") + "'")


def measure(path: Path) -> dict[str, float]:
    from nextstop import read_checkins

    start = time.perf_counter()
    read_checkins(path)
    seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF)
    return {
        "reading, seconds": seconds,
        "reading, CPU seconds": usage.ru_utime + usage.ru_stime,
        "reading, GB": usage.ru_maxrss * 1024 / 1e9,
    }


if __name__ == "__main__":
    file = Path(sys.argv[1])
    print(json.dumps(measure(file) if file.exists() else generate(file) or {}))
