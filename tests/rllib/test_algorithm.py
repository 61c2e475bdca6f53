"""The RLlib algorithm, on one real local Ray."""

import copy
import os
import time

import numpy as np
import psutil
import pytest
import ray
from ray.exceptions import ActorDiedError, RayActorError

from builders import experience_of, quick_config
from nextstop.agent import Agent
from nextstop.checkpoints import Checkpoint
from nextstop.cluster.graph_actor import start_graph_actor
from nextstop.cluster.session import ray_session
from nextstop.evaluation.comparison import Method
from nextstop.evaluation.protocols import task_for
from nextstop.policy.experience import merge
from nextstop.repeatable import one_thread
from nextstop_rllib import compare
from nextstop_rllib.learning import algorithm_for
from nextstop_rllib.runner import ShardRunner

# Not the defaults, so that TD errors and next states must make their way through RLlib too.
SETTINGS = {"replay__priority": "td", "policy__gamma": 0.5, "policy__target_every": 10}


@pytest.fixture(scope="module")
def stream(city):
    with ray_session(), one_thread():
        yield city[:900]


def train(stream, config, after_block=lambda algorithm: None, start=None):
    """All experience, the rewards in the replay memory, and the model."""
    with algorithm_for(stream, config, {}, start) as algorithm:
        blocks = []
        while algorithm.position < len(stream):
            algorithm.train()
            blocks.append(algorithm.experience)
            after_block(algorithm)
        return merge(blocks), algorithm.local_replay_buffer.state()["rows/reward"], algorithm.to_model("test")


@pytest.fixture(scope="module")
def one_runner(stream):
    return train(stream, quick_config(**SETTINGS))


def test_rllib_computes_what_the_library_does_in_one_process(stream, one_runner):
    experience, _, model = one_runner
    agent = Agent.untrained(quick_config(**SETTINGS))
    np.testing.assert_equal(experience, experience_of(agent, stream, scored_from=720))
    agent.writer.refit(now=True)
    np.testing.assert_equal(model.weights, agent.policy.weights())
    np.testing.assert_equal(model.snapshot, agent.writer.snapshot())
    assert model.weights["updates"] == 900 // 64 + 30


def test_so_it_does_with_reward_feedback_and_every_place_for_a_candidate(stream):
    config = quick_config("drpr-no-candidates", representation__dimensions=16, runners=2)
    experience, _, model = train(stream, config)
    agent = Agent.untrained(config)
    alone = experience_of(agent, stream)
    np.testing.assert_equal((experience.ranking, experience.state), (alone.ranking, alone.state))
    np.testing.assert_equal(model.weights, agent.policy.weights())
    np.testing.assert_equal(model.representation, agent.writer.representation.state())


def test_a_comparison_trains_its_presets_on_rllib(stream, one_runner, tmp_path):
    task = task_for("stream", stream)
    metrics = compare(task, [Method("ours", quick_config(**SETTINGS))], tmp_path)
    assert metrics["methods"]["ours"]["candidate_recall"] == pytest.approx(np.mean(one_runner[0].truth[720:] >= 0))


def test_four_runners_see_and_earn_what_one_does_even_if_one_is_killed(stream, one_runner, monkeypatch):
    class SlowToReturn(ShardRunner):
        def __init__(self, **kwargs):
            if ray.get_runtime_context().was_current_actor_reconstructed:
                time.sleep(12)  # as on a busy machine, or a new one
            super().__init__(**kwargs)

    def kill_a_runner(algorithm):
        if algorithm.iteration == 3:
            pids = algorithm.env_runner_group.foreach_env_runner(lambda runner: os.getpid())
            assert len(set(pids)) == 4
            psutil.Process(pids[1]).kill()

    monkeypatch.setattr("nextstop_rllib.algorithm.ShardRunner", SlowToReturn)
    experience, rewards, _ = train(stream, quick_config(runners=4, **SETTINGS), after_block=kill_a_runner)
    assert experience.position.tolist() == list(range(900))
    np.testing.assert_equal(experience, one_runner[0])
    np.testing.assert_equal(rewards, one_runner[1])


def test_a_runner_that_cannot_return_ends_the_run(stream, monkeypatch):
    class NeverToReturn(ShardRunner):
        def __init__(self, **kwargs):
            assert not ray.get_runtime_context().was_current_actor_reconstructed
            super().__init__(**kwargs)

    monkeypatch.setattr("nextstop_rllib.algorithm.ShardRunner", NeverToReturn)
    with algorithm_for(stream, quick_config(**SETTINGS), {}) as algorithm:
        (pid,) = algorithm.env_runner_group.foreach_env_runner(lambda runner: os.getpid())
        psutil.Process(pid).kill()
        with pytest.raises(ActorDiedError):
            algorithm.step()


def test_two_learners_learn_what_one_does_and_the_death_of_one_is_noticed(stream):
    config = quick_config(learners=2, holdout=0, **SETTINGS)
    with algorithm_for(stream, config, {}) as algorithm:
        algorithm.step()
        algorithm.step()
        each = algorithm._on_learners(lambda learner: (os.getpid(), learner._policy.weights()))
        psutil.Process(each[1][0]).kill()
        with pytest.raises(RayActorError):
            algorithm.step()
    experience_of(alone := Agent.untrained(config), stream[:256])
    assert len({os.getpid(), each[0][0], each[1][0]}) == 3
    np.testing.assert_equal(each[0][1], each[1][1])
    for name, weight in alone.policy.weights().items():
        np.testing.assert_allclose(each[0][1][name], weight, atol=2e-3, err_msg=name)


@pytest.mark.parametrize("preset", ["nextstop", "large", "drpr"])
def test_a_run_goes_on_from_a_checkpoint_as_if_it_had_never_stopped(stream, preset):
    actor, config = start_graph_actor(f"graph-{preset}", 0.1), quick_config(preset, holdout=0, **SETTINGS)
    stream = stream[:640]
    with algorithm_for(stream, config, {}, graph_actor=f"graph-{preset}") as algorithm:
        while algorithm.position < 384:
            algorithm.step()
        start = Checkpoint(*copy.deepcopy(algorithm.so_far("test")), scores={})
    experience_of(agent := Agent.untrained(config), stream)
    agent.writer.refit(now=True)
    unbroken, replay = agent.to_model(), agent.replay.state()
    with algorithm_for(stream, config, {}, start, graph_actor=f"graph-{preset}") as algorithm:
        assert sum(len(block) for block, _ in algorithm.run()) == 640 - 384
        resumed = algorithm.to_model("test")
        np.testing.assert_equal(algorithm.local_replay_buffer.state(), replay)
    np.testing.assert_equal(resumed.weights, unbroken.weights)
    np.testing.assert_equal((resumed.snapshot, resumed.representation), (unbroken.snapshot, unbroken.representation))
    del actor
