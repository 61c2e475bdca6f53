"""Checkpoints in a run folder. Going on from one is in tests/rllib and tests/cli/test_train.py."""

import json
import os
import stat

import numpy as np
import pytest

from builders import quick_config
from nextstop import NextstopError
from nextstop.evaluation import StreamProtocol
from nextstop.learning import Agent
from nextstop.storage import Checkpoint, checkpoints, open_checkpoints

CONFIG = quick_config()


class Stopped(Exception):
    pass


@pytest.fixture(scope="module")
def moments(city):
    """Of one run, after each of three blocks."""
    agent = Agent.untrained(CONFIG)
    return [Checkpoint(agent.to_model(), {"mark": np.array(n)}, {}) for n, _ in enumerate(agent.run(city[:384]))]


def stop_after(out, *saved, resume=False, force=False):
    def run():
        with open_checkpoints(out, "digest", 0, resume, force) as folder:
            for each in saved:
                folder.save(lambda each=each: each)
            raise Stopped

    with pytest.raises(Stopped):
        run()


def latest(out, digest="digest", config=CONFIG, words=None):
    return checkpoints.Checkpoints(out, digest, 0).latest(config, words or {})


def test_only_the_latest_is_kept_and_only_for_its_owner(moments, tmp_path):
    stop_after(out := tmp_path / "run", *moments)
    assert (latest(out).position, latest(out).learning["mark"]) == (384, 2)
    assert [path.name for path in (out / ".checkpoints").iterdir()] == ["at-000000000384"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in (out, *out.rglob("*"))} == {0o600, 0o700}


def test_a_crash_at_any_point_of_saving_leaves_a_whole_checkpoint(moments, tmp_path):
    def crash_at(step, out):
        """Save in a process that dies, with no chance to clean up, at that one of its waits for the disk."""
        if pid := os.fork():
            return os.waitpid(pid, 0)[1] != 0
        steps = iter(range(step))
        os.fsync = lambda descriptor: next(steps, None) is None and os._exit(9)
        try:
            checkpoints.Checkpoints(out, "digest", 0).save(lambda: moments[1])
        finally:
            os._exit(0)

    found = []
    while stop_after(out := tmp_path / str(len(found)), moments[0]) or crash_at(len(found), out):
        found.append((latest(out).position, int(latest(out).learning["mark"])))
        stop_after(out, moments[2], resume=True)
        assert [path.name for path in (out / ".checkpoints").iterdir()] == ["at-000000000384"]
    assert len(found) > 10
    assert found == [(128, 0)] * (len(found) - 1) + [(256, 1)]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"digest": "another"}, "other check-ins"),
        ({"config": quick_config(graph__window=7)}, "graph.window=200"),
        ({"words": {"bar": np.ones(2, np.float32)}}, "other word vectors"),
    ],
)
def test_another_command_cannot_go_on_from_it(moments, tmp_path, change, named):
    stop_after(tmp_path, moments[0])
    with pytest.raises(NextstopError, match=f"had {named}. Repeat the command"):
        latest(tmp_path, **change)


def test_other_processes_can(moments, tmp_path):
    stop_after(tmp_path, moments[0])
    assert latest(tmp_path, config=quick_config(runners=3, learners=2, gpus_per_learner=1)).position == 128


def test_an_unfinished_run_is_replaced_only_by_force(moments, tmp_path):
    stop_after(tmp_path, moments[0])
    with pytest.raises(NextstopError, match="Add --resume"):
        stop_after(tmp_path)
    assert latest(tmp_path).position == 128
    stop_after(tmp_path, force=True)
    assert list(tmp_path.iterdir()) == []


def test_two_runs_cannot_share_a_folder(tmp_path):
    with open_checkpoints(tmp_path, "digest", 0, False, False), pytest.raises(NextstopError, match="is training"):
        stop_after(tmp_path, force=True)


def test_a_damaged_checkpoint_is_named(moments, tmp_path):
    stop_after(tmp_path, moments[0])
    next(tmp_path.rglob("learning.safetensors")).write_bytes(b"cut")
    with pytest.raises(NextstopError, match="at-000000000128 cannot be read"):
        latest(tmp_path)


def test_scores_go_on_as_if_they_had_never_stopped(city):
    def scores():
        return StreamProtocol(stream, 300, "ours", {})

    stream = city[:640]
    unbroken, resumed = scores(), scores()
    for number, (block, experience) in enumerate(Agent.untrained(CONFIG).run(stream, scored_from=300)):
        if number == 3:
            resumed.restore(384, json.loads(json.dumps(unbroken.state())))
        for each in (unbroken, resumed) if number >= 3 else (unbroken,):
            each.add(block, experience)
    assert resumed.metrics() == unbroken.metrics()
    assert resumed.curve.points == unbroken.curve.points
