import pytest

from builders import quick_config
from nextstop import Recommender
from nextstop.learning import Agent
from service import service


@pytest.fixture
def state(tmp_path):
    return tmp_path / "live"


@pytest.fixture
def client(saved_run, state):
    with service(saved_run, state) as running:
        yield running


@pytest.fixture(scope="session")
def other_run(city, tmp_path_factory):
    """A run named `other`, of the same city, that has learned nothing."""
    agent, folder = Agent.untrained(quick_config(preset="other")), tmp_path_factory.mktemp("runs") / "other"
    for checkin in city:
        agent.apply(checkin)
    Recommender(agent).save(folder)
    return folder
