import os
import signal
from pathlib import Path

import pytest
import torch
from hypothesis import Phase, settings

from builders import experience_of, quick_config
from nextstop import Recommender, read_checkins
from nextstop.checkins.synthetic import synthetic_city
from nextstop.learning import Agent

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, phases=[Phase.generate]
)
settings.load_profile("seeded")
torch.set_num_threads(1)  # as the commands do. Threads that share busy cores can be thirty times as slow
os.environ.pop("RAY_ADDRESS", None)  # or the tests would join that cluster
signal.signal(signal.SIGINT, signal.default_int_handler)  # in a background job, commands would ignore Ctrl-C


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets. Without it a test skips, except in CI."""
    folder = Path(os.environ.get("NEXTSTOP_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no public data: set NEXTSTOP_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def city():
    """About 2,000 synthetic check-ins."""
    return read_checkins(synthetic_city(users=50, places=120, days=21))


@pytest.fixture(scope="session")
def saved_run(city, tmp_path_factory):
    """A run folder that was trained on all of `city`, in process."""
    agent, folder = Agent.untrained(quick_config()), tmp_path_factory.mktemp("runs") / "city"
    experience_of(agent, city)
    agent.replica.refit(now=True)
    Recommender(agent).save(folder)
    return folder


@pytest.fixture
def model(saved_run):
    return Recommender.load(saved_run)
