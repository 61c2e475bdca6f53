"""`nextstop tune` as a user runs it: one small study, killed and resumed, with a trial that fails."""

import contextlib
import json
import stat
import tempfile
from pathlib import Path

import pandas as pd
import psutil
import pytest

from builders import experience_of
from nextstop import load_config, read_checkins
from nextstop.checkins.synthetic import synthetic_city
from nextstop.evaluation import StreamProtocol
from nextstop.learning import Agent
from nextstop.numerics.determinism import one_thread
from nextstop_rllib import tune
from on_disk import contents, on_disk
from watching import Watched

# No machine has the memory for the last replay.
STUDY = """
settings: {block: 100, replay.batch_size: 32}
grid:
  - graph.window: [200, 1, 3]
  - replay.capacity: [1000000000000000]
"""
ARGUMENTS = "tune", "study.yaml", "checkins.csv", "--out", "out", "--parallel", 1


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The command that finished the study, and the rows that the killed one had left."""
    folder = tmp_path_factory.mktemp("tune")
    synthetic_city(users=30, places=80, days=14)[:700].to_csv(folder / "checkins.csv", index=False)
    (folder / "study.yaml").write_text(STUDY)
    with tempfile.TemporaryDirectory(prefix="t", dir="/tmp") as temporary:  # a short path, or Ray would go elsewhere
        variables = {"TMPDIR": temporary, "TORCHINDUCTOR_CACHE_DIR": str(folder / "torch")}  # torch makes an empty one
        killed = Watched(folder, *ARGUMENTS, **variables)
        killed.watch(until=lambda: "Trial 1 " in killed.stderr)
        for process in killed.process, *killed.descendants:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        killed.process.wait()
        kept, litter = pd.read_csv(folder / "out" / "trials.csv"), set(Path(temporary).iterdir())
        assert [stat.S_IMODE(path.stat().st_mode) for path in litter] == [0o700]
        resumed = Watched(folder, *ARGUMENTS, "--resume", **variables).watch()
        assert resumed.process.returncode == 0, resumed.stderr
        assert set(Path(temporary).iterdir()) == litter
    return resumed, kept


def scored_in_process(checkins, config):
    """The last fifth of these check-ins, as `train` scores it."""
    with one_thread(), StreamProtocol(checkins, len(checkins) * 4 // 5, "ours", {}) as scores:
        scores.add(checkins, experience_of(Agent.untrained(config), checkins, scored_from=len(checkins) * 4 // 5))
    return scores.metrics()["methods"]["ours"]


def test_trials_score_as_if_the_held_out_part_did_not_exist_and_the_winner_is_scored_on_it(study):
    folder = study[0].folder
    checkins = read_checkins(folder / "checkins.csv")
    trials = pd.read_csv(folder / "out" / "trials.csv")
    settings = {"block": 100, "replay.batch_size": 32}
    configs = [load_config(settings=settings | {"graph.window": window}) for window in (200, 1, 3)]
    for config, (_, row) in zip(configs, trials[:3].iterrows(), strict=True):
        expected = scored_in_process(checkins[:560], config)
        del expected["top_score"], expected["calibration_gap"]
        expected = {key: value for key, value in expected.items() if value is not None}
        assert row[list(expected)].to_dict() == pytest.approx(expected, rel=1e-12)  # sums round by their blocks
    assert trials["mrr@20"].nunique() == 3
    best = load_config(file=folder / "out" / "best.yaml")
    assert best == configs[trials["mrr@20"].idxmax()]
    metrics = json.loads((folder / "out" / "metrics.json").read_text())
    assert metrics["queries"] == 140
    assert metrics["methods"]["nextstop"] == pytest.approx(scored_in_process(checkins, best), abs=1e-12)


def test_ended_trials_outlive_a_kill_and_a_failure_has_its_cause(study):
    command, kept = study
    trials = pd.read_csv(command.folder / "out" / "trials.csv")
    assert trials["status"].tolist() == ["finished", "finished", "finished", "failed"]
    assert "MemoryError: Unable to allocate" in trials["cause"][3]
    assert 1 <= len(kept) < 4
    assert f"{4 - len(kept)} of 4 trials to run" in command.stderr
    assert "Trial 1 " not in command.stderr
    assert trials["seconds"][: len(kept)].tolist() == kept["seconds"].tolist()


def test_the_study_keeps_to_its_folder_and_to_this_machine(study):
    command, out = study[0], study[0].folder / "out"
    names = "best.yaml journal.json metrics.json ray.log report.html tensorboard trials.csv"
    assert sorted(path.name for path in out.iterdir()) == names.split()
    assert {stat.S_IMODE(path.stat().st_mode) for path in (out, *out.rglob("*"))} == {0o600, 0o700}
    assert not on_disk(out, "user-1")
    assert command.stdout.split()[0] == "Validation"
    assert all(
        line.startswith(("Note:", "Trial ", "Scoring ")) or "to run" in line for line in command.stderr.splitlines()
    )
    assert (command.outside(), command.survivors(), list(command.home.iterdir())) == (set(), [], [])


def test_a_finished_study_is_shown_again_and_not_run(study):
    out = study[0].folder / "out"
    before = contents(out)
    outcome = tune(out.with_name("study.yaml"), read_checkins(out.with_name("checkins.csv")), out, resume=True)
    assert outcome.best == load_config(file=out / "best.yaml")
    assert contents(out) == before
