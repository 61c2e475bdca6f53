import numpy as np
import pytest

from builders import checkin, quick_config
from nextstop.checkins.records import Place
from nextstop.evaluation import task_for
from nextstop.evaluation.comparison import compare
from nextstop.evaluation.methods import methods_named
from nextstop.evaluation.protocols.position import simulated
from nextstop.graph.places import km_between
from nextstop.learning import Agent


@pytest.mark.parametrize("where", [(40.0, -74.0), (70.0, 179.999)])
def test_the_noise_has_its_deviation_on_each_axis(where):
    visit, random = checkin("u", Place("p", *where), 0), np.random.default_rng(0)
    kms = [km_between(visit.place, Place("q", *simulated(visit, 2.0, random))) for _ in range(2000)]
    assert np.mean(np.square(kms)) == pytest.approx(2 * 2.0**2, rel=0.05)


def test_a_better_position_gives_better_lists_and_a_method_that_takes_none_is_scored_once(city, tmp_path):
    def train(checkins, config, words, on_block):
        list((agent := Agent.untrained(config)).run(checkins))
        return agent.to_model()

    task, methods = task_for("position", city, 0.1), methods_named(None, "position", quick_config)
    found = {name: each["acc@1"] for name, each in compare(task, methods, 1, train, {}, tmp_path)["methods"].items()}
    noises = "0.1km-near_km", "0.1km", "1km-near_km", "1km"
    assert list(found) == [*(f"{name}-{noise}" for name in ("nextstop", "nearest") for noise in noises), "markov"]
    assert found["nextstop-0.1km-near_km"] > found["nextstop-1km-near_km"] > found["markov"]
    assert found["nearest-0.1km-near_km"] > found["nearest-1km-near_km"] > found["nearest-1km"]
    assert "simulated" in task.description
