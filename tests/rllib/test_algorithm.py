"""The RLlib algorithm, on one real local Ray."""

import copy
import os
import pickle
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest
import ray
from ray.exceptions import ActorDiedError, RayActorError
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.utils.replay_buffers.base import ReplayBufferInterface

from builders import experience_of, quick_config
from nextstop import NextstopError, Recommender
from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.cluster.session import ray_session
from nextstop.evaluation import task_for
from nextstop.evaluation.comparison import Method
from nextstop.learning import Agent
from nextstop.numerics.determinism import one_thread
from nextstop.policy import merge
from nextstop_rllib import NextstopConfig, compare
from nextstop_rllib.build import algorithm_for
from nextstop_rllib.env_runner import ShardEnvRunner

# Not the defaults, so that TD errors and next states must make their way through RLlib too, and runners run ahead.
SETTINGS = {"replay__priority": "td", "policy__gamma": 0.5, "policy__target_every": 10, "schedule__grow_after": 256}


@pytest.fixture(scope="module")
def stream(city):
    with ray_session(cpus=2), one_thread():
        yield city[:900]


def train(stream, config, after_block=lambda algorithm: None):
    """All experience, the rewards in the replay buffer, and the model."""
    with algorithm_for(stream, config, {}) as algorithm:
        blocks = []
        while algorithm.position < len(stream):
            algorithm.train()
            blocks.append(algorithm.experience)
            after_block(algorithm)
        return merge(blocks), algorithm.local_replay_buffer.get_state()["rows/reward"], algorithm.to_model("test")


@pytest.fixture(scope="module")
def one_runner(stream):
    return train(stream, quick_config(**SETTINGS))


def test_rllib_computes_what_the_library_does_in_one_process(stream, one_runner):
    experience, _, model = one_runner
    agent = Agent.untrained(quick_config(**SETTINGS))
    np.testing.assert_equal(experience, experience_of(agent, stream, scored_from=720))
    agent.replica.refit(now=True)
    np.testing.assert_equal(model.weights, agent.policy.weights())
    np.testing.assert_equal(model.snapshot, agent.replica.snapshot())
    assert model.weights["updates"] == 900 // 64 + 30


def test_so_it_does_with_reward_feedback_and_every_place_for_a_candidate(stream):
    config = quick_config("drpr-no-candidates", representation__dimensions=16, runners=2)
    experience, _, model = train(stream, config)
    agent = Agent.untrained(config)
    alone = experience_of(agent, stream)
    np.testing.assert_equal(
        (experience.ranking, experience.observations.state), (alone.ranking, alone.observations.state)
    )
    np.testing.assert_equal(model.weights, agent.policy.weights())
    np.testing.assert_equal(model.representation, agent.replica.representation.state())


def test_a_comparison_trains_its_presets_on_rllib(stream, one_runner, tmp_path):
    task = task_for("stream", stream)
    metrics = compare(task, [Method("ours", quick_config(**SETTINGS))], tmp_path)
    assert metrics["methods"]["ours"]["candidate_recall"] == pytest.approx(np.mean(one_runner[0].truth[720:] >= 0))


def test_four_runners_see_and_earn_what_one_does_even_if_one_is_killed(stream, one_runner, monkeypatch):
    class SlowToReturn(ShardEnvRunner):
        def __init__(self, **kwargs):
            if ray.get_runtime_context().was_current_actor_reconstructed:
                time.sleep(12)  # as on a busy machine, or a new one
            super().__init__(**kwargs)

    def kill_a_runner(algorithm):
        if algorithm.iteration == 3:
            pids = algorithm.env_runner_group.foreach_env_runner(lambda runner: os.getpid())
            assert len(set(pids)) == 4
            psutil.Process(pids[1]).kill()

    monkeypatch.setattr("nextstop_rllib.config.ShardEnvRunner", SlowToReturn)
    experience, rewards, _ = train(stream, quick_config(runners=4, **SETTINGS), after_block=kill_a_runner)
    assert experience.position.tolist() == list(range(900))
    rounded = {name: getattr(one_runner[0], name) for name in ("top_chance",)}  # by each processor's kernels
    np.testing.assert_equal(experience._replace(**rounded), one_runner[0])
    for name, values in rounded.items():
        np.testing.assert_allclose(getattr(experience, name), values, atol=1e-5)
    np.testing.assert_equal(rewards, one_runner[1])


def test_a_runner_that_cannot_return_ends_the_run(stream, monkeypatch):
    class NeverToReturn(ShardEnvRunner):
        def __init__(self, **kwargs):
            assert not ray.get_runtime_context().was_current_actor_reconstructed
            super().__init__(**kwargs)

    monkeypatch.setattr("nextstop_rllib.config.ShardEnvRunner", NeverToReturn)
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
        each = algorithm.learners.each(lambda learner: (os.getpid(), learner.policy.weights()))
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
    config, stream = quick_config(preset, holdout=0, **SETTINGS), stream[:896]
    with algorithm_for(stream, config, {}, in_process=True) as algorithm:
        while algorithm.position < 512:
            algorithm.step()
        start = copy.deepcopy(algorithm.checkpoint("test"))
    experience_of(agent := Agent.untrained(config), stream)
    agent.replica.refit(now=True)
    unbroken, replay = agent.to_model(), agent.loop.replay.get_state()
    with algorithm_for(stream, config, {}, in_process=True) as algorithm:
        algorithm.resume(start)
        assert sum(len(block) for block, _ in algorithm.blocks()) == 896 - 512
        resumed = algorithm.to_model("test")
        np.testing.assert_equal(algorithm.local_replay_buffer.get_state(), replay)
    np.testing.assert_equal(resumed.weights, unbroken.weights)
    np.testing.assert_equal((resumed.snapshot, resumed.representation), (unbroken.snapshot, unbroken.representation))


@pytest.fixture
def config(stream, tmp_path):
    """As a user writes it."""
    pq.write_table(stream.table, tmp_path / "checkins.parquet")
    config = NextstopConfig().checkins(tmp_path / "checkins.parquet").settings(quick_config())
    return config.env_runners(num_env_runners=0).reporting(tensorboard=False)


def to_the_end(algorithm):
    while not (result := algorithm.train())["done"]:
        pass
    return result


def test_train_reports_the_held_out_figures_and_tells_callbacks_and_tensorboard(config, stream, tmp_path, monkeypatch):
    monkeypatch.setattr("ray.tune.trainable.trainable.DEFAULT_STORAGE_PATH", str(tmp_path / "results"))
    calls = []
    config.reporting(tensorboard=True).callbacks(
        on_algorithm_init=lambda **_: calls.append("init"),
        on_sample_end=lambda samples, **_: calls.append(len(samples.place)),
        on_train_result=lambda result, **_: calls.append(result["done"]),
    )
    result = to_the_end(algorithm := config.build_algo())
    algorithm.stop()
    alone = experience_of(agent := Agent.untrained(quick_config()), stream)
    assert result["acc@1"] == pytest.approx(np.mean(alone.ranking[720:, 0] == alone.place[720:]))
    assert result["reward"] == pytest.approx(agent.loop.get_state()["rows/reward"][-260:].mean())
    assert calls == ["init", *[128, False] * 7, 4, True]
    (events,) = (tmp_path / "results").rglob("events.out.tfevents.*")
    assert [events.read_bytes().count(tag) for tag in (b"acc_at_10", b"mrr_at_20", b"reward")] == [8] * 3


def test_rllibs_settings_take_effect(config):
    config.settings({"preset": "drpr", "graph.window": 7}).debugging(seed=3)
    config.training(
        lr=0.5, gamma=0.9, train_batch_size_per_learner=8, epsilon=0.2, replay_buffer_config={"capacity": 99}
    )
    algorithm = config.reporting(min_sample_timesteps_per_iteration=300).build_algo()
    assert algorithm.train()["num_env_steps_sampled_lifetime"] == 384
    assert algorithm.learners.each(lambda learner: learner.get_optimizer().param_groups[0]["lr"]) == [0.5]
    assert isinstance(buffer := algorithm.local_replay_buffer, ReplayBufferInterface)
    assert (len(buffer), len(buffer.sample()["next_state"])) == (99, 8)
    settings = algorithm.to_model("test").config
    assert (settings.policy.gamma, settings.policy.epsilon, settings.graph.window, settings.seed) == (0.9, 0.2, 7, 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda config: config.training(n_step=3), "`n_step` has no effect"),
        (lambda config: config.training(num_epochs=3), "`num_epochs` has no effect"),
        (lambda config: config.training(target_network_update_freq=5), "policy.target_every"),
        (lambda config: config.environment("CartPole-v1"), r"\.checkins\(\)"),
        (lambda config: config.evaluation(evaluation_interval=1), "train.. reports"),
        (lambda config: config.update_from_dict({"lrr": 1}), "`lrr` has no effect"),
        (lambda config: config.training(gamma=1.5), "policy.gamma cannot be 1.5"),
        (lambda config: config.settings({"graph.windw": 5}), "Did you mean 'graph.window'"),
        (lambda config: NextstopConfig(), "has no stream"),
    ],
)
def test_the_rest_is_refused(config, change, message):
    with pytest.raises(NextstopError, match=message):
        change(config).build_algo()


def test_rllibs_checkpoint_has_the_graph_the_replay_buffer_and_the_position(config, tmp_path):
    unbroken = config.build_algo()
    for _ in range(6):
        unbroken.train()
    path = unbroken.save_to_path(tmp_path / "checkpoint")
    restored = Algorithm.from_checkpoint(path)
    assert (restored.position, restored.iteration) == (768, 6)
    assert to_the_end(restored)["mrr@20"] == to_the_end(unbroken)["mrr@20"]
    np.testing.assert_equal(restored.checkpoint("test").learning, unbroken.checkpoint("test").learning)
    assert [each.name for each in Path(path).rglob("*.*") if b"user-1" in each.read_bytes()] == ["graph.json"]
    with pytest.raises(NextstopError, match="save_run"):
        restored.evaluate()
    restored.save_run(tmp_path / "run")
    assert Recommender.load(tmp_path / "run").recommend("user-1")["known_user"]


def test_remote_runners_go_back_to_a_checkpoint_too(config, tmp_path):
    algorithm = config.env_runners(num_env_runners=1).build_algo()
    algorithm.train()
    path, result = algorithm.save_to_path(tmp_path / "checkpoint"), to_the_end(algorithm)
    algorithm.restore_from_path(path)
    assert to_the_end(algorithm)["mrr@20"] == result["mrr@20"]
    algorithm.stop()


def test_check_ins_in_memory_reach_other_processes_without_being_pickled(stream):
    pickled = pickle.dumps(NextstopConfig().checkins(stream.table).stream)
    assert b"user-1" not in pickled
    assert pickle.loads(pickled).read(PrivacyConfig()).digest() == stream.digest()
