import pytest

from service import service


@pytest.fixture
def state(tmp_path):
    return tmp_path / "live"


@pytest.fixture
def client(saved_run, state):
    with service(saved_run, state) as running:
        yield running
