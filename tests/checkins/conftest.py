import pytest

from nextstop.checkins.reader import read_checkins


@pytest.fixture
def write(tmp_path):
    """Save text or bytes exactly as given, and return the path."""

    def write(content, name="checkins.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read_rows(write):
    """Read rows under the five needed headers. `padding` good rows follow, so that a bad one stays under 1%."""

    def read_rows(*rows, more="", padding=0, **options):
        good = [f"pad{n},pad,2020-01-01T00:00:00Z,1,1{',' * more.count(',')}" for n in range(padding)]
        lines = [f"user_id,poi_id,timestamp,latitude,longitude{more}", *rows, *good]
        return read_checkins(write("\n".join(lines) + "\n"), **options)

    return read_rows
