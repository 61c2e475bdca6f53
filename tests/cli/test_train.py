"""`nextstop train` as a user runs it, with its own Ray."""

import contextlib
import errno
import json
import shutil
import signal
import stat
import time

import pandas as pd
import psutil
import pytest
import torch

from nextstop import NextstopError, Recommender, load_config
from nextstop.checkins.synthetic import synthetic_city
from nextstop.files.result_folders import checkpoints_in
from nextstop_rllib import train
from real_service import processes
from waiting import wait_for
from watching import Watched

TRAIN = "train", "checkins.csv", "--holdout", 0.5, "--seed", 3, "--set", "block=64", "--places", "places.csv"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("train"), synthetic_city(users=30, places=80, days=14)[:700]
    table.loc[5, "latitude"] = 123
    table.to_csv(folder / "checkins.csv", index=False)
    (folder / "places.csv").write_text("poi_id,lat,lon,category,private\nnew,45.1,9.4,Zoo,false\n")
    command = Watched(folder, *TRAIN, "--out", "runs/city").watch()
    assert command.process.returncode == 0, command.stderr
    return command


def test_the_run_folder_is_whole_and_private(trained):
    run = trained.folder / "runs" / "city"
    names = "config.yaml metrics.json model predictions.parquet ray.log rejected.csv report.html"
    assert sorted(path.name for path in run.iterdir()) == names.split()
    assert {stat.S_IMODE(path.stat().st_mode) for path in (run, *run.rglob("*"))} == {0o600, 0o700}
    assert load_config(file=run / "config.yaml") == load_config(settings={"holdout": 0.5, "seed": 3, "block": 64})
    metrics = json.loads((run / "metrics.json").read_text())
    assert metrics["queries"] == len(pd.read_parquet(run / "predictions.parquet")) == 699 - 349
    assert list(metrics["methods"]) == ["nextstop", "popular", "most-visited", "markov"]
    answer = Recommender.load(run).recommend("user-1", category="zoo")
    assert (answer["model_version"], answer["recommendations"][0]["poi_id"]) == ("city+0", "new")


def test_results_go_to_standard_output_and_ray_keeps_quiet(trained):
    assert "acc@1" in trained.stdout
    assert "Training: 699 of 699 check-ins" in trained.stderr
    assert all(line.startswith(("Note:", "Left out", "  ", "Training:")) for line in trained.stderr.splitlines())
    assert "ray" not in trained.stdout.lower()


def test_local_means_local(trained):
    assert len(trained.descendants) > 3
    assert trained.addresses
    assert trained.outside() == set()
    assert trained.survivors() == []
    assert list(trained.home.iterdir()) == []


@pytest.mark.long
def test_a_run_that_is_stopped_in_every_way_goes_on_to_the_same_result(trained, tmp_path):
    def running_past(position, *options):
        command = Watched(tmp_path, *TRAIN, "--out", "city", "--resume", "--set", "checkpoint_s=0", *options)
        while command.process.poll() is None and not [p for p in checkpoints_in(run) if int(p.name[3:]) > position]:
            time.sleep(0.01)
        command.descendants.update(command.process.children(recursive=True))
        return command

    run = tmp_path / "city"
    for name in "checkins.csv", "places.csv":
        shutil.copy(trained.folder / name, tmp_path)

    (command := running_past(0)).process.send_signal(signal.SIGINT)
    assert command.watch().process.returncode != 0
    assert "run the same command with --resume" in command.stderr
    assert "Traceback" not in command.stderr
    assert command.survivors() == []
    assert sorted(path.name for path in run.iterdir()) == [".checkpoints", "ray.log"]

    command = running_past(int(checkpoints_in(run)[-1].name[3:]))
    for process in command.process, *command.process.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    assert command.process.wait() == -signal.SIGKILL

    command = Watched(tmp_path, *TRAIN, "--out", "city", "--resume").watch()
    assert command.process.returncode == 0, command.stderr
    assert "Training: 128 of" not in command.stderr
    for name in "metrics.json", "model/policy.safetensors", "model/graph.safetensors":
        assert (run / name).read_bytes() == (trained.folder / "runs/city" / name).read_bytes()
    assert pd.read_parquet(run / "predictions.parquet").equals(
        pd.read_parquet(trained.folder / "runs/city/predictions.parquet")
    )
    assert not list(run.glob(".*"))


@pytest.mark.long
def test_two_learners_stay_local_and_a_terminated_run_leaves_no_process_and_no_half_result(tmp_path):
    synthetic_city(users=100).to_csv(tmp_path / "checkins.csv")
    command = Watched(tmp_path, "train", "checkins.csv", "--out", "run", "--learners", 2, "--set", "checkpoint_s=null")
    command.watch(until=lambda: "Training:" in command.stderr).process.terminate()
    assert command.watch().process.returncode != 0
    assert (command.outside(), command.survivors()) == (set(), [])
    assert "Traceback" not in command.stderr
    assert [path.name for path in (tmp_path / "run").iterdir()] == ["ray.log"]


def test_too_many_gpus_are_refused_before_ray_starts(trained, tmp_path):
    options = "--learners", torch.cuda.device_count() + 1, "--gpus-per-learner", 1
    command = Watched(tmp_path, "train", trained.folder / "checkins.csv", "--out", "run", *options).watch()
    assert (command.process.returncode, command.descendants) == (2, set())
    assert f"this machine has {torch.cuda.device_count()}. Lower" in command.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (OSError(errno.ENOSPC, "No space left"), r"^Cannot write to .*run: No space left\.$"),
        (OSError(errno.ENOSPC, "No space left", "/scratch"), "^Cannot write to /scratch: No space left"),
        (ConnectionResetError(errno.ECONNRESET, "Reset by peer"), "^A connection to Ray was lost.*Reset by peer"),
        (OSError(errno.EHOSTUNREACH, "No route to host"), "^A connection to Ray was lost.*No route"),
        (TimeoutError(), "^A connection to Ray was lost or timed out"),
        (PermissionError(errno.EACCES, "Permission denied", "a-file"), "^Cannot use a-file: Permission denied"),
        (OSError(errno.EMFILE, "Too many open files"), "^The run failed: Too many open files"),
    ],
)
def test_a_failure_of_the_system_is_named_for_what_it_is(city, tmp_path, monkeypatch, error, message):
    def fail(*_):
        raise error

    monkeypatch.setattr("nextstop_rllib.training.session_for", fail)
    with pytest.raises(NextstopError, match=message):
        train(city, tmp_path / "run")


@pytest.mark.long
@pytest.mark.parametrize(("program", "name"), [("raylet/raylet ", "raylet"), ("gcs/gcs_server ", "GCS")])
def test_a_run_whose_ray_dies_says_so_and_keeps_its_checkpoint(tmp_path, program, name):
    synthetic_city(users=200).to_csv(tmp_path / "checkins.csv")
    command = Watched(tmp_path, "train", "checkins.csv", "--out", "run", "--set", "checkpoint_s=0")
    command.watch(until=lambda: checkpoints_in(tmp_path / "run"))
    processes(command, program)[0].kill()
    assert command.watch(timeout_s=120).process.returncode != 0
    assert any(name in line and "has died" in line for line in command.stderr.splitlines())  # Ray may say so too
    wait_for(lambda: not command.survivors(), 60)  # if Ray's core ended the command, the workers end by themselves
    assert checkpoints_in(tmp_path / "run")


@pytest.mark.long
def test_new_york_reaches_its_accuracy(real_data, tmp_path):
    command = Watched(tmp_path, "train", real_data / "foursquare-nyc" / "checkins.csv.gz", "--out", "nyc").watch()
    assert command.process.returncode == 0, command.stderr
    metrics = json.loads((tmp_path / "nyc" / "metrics.json").read_text())
    assert metrics["queries"] == 29_496
    assert metrics["methods"]["nextstop"]["acc@1"] >= 0.39
    assert metrics["methods"]["nextstop"]["mrr@20"] >= 0.51
    assert metrics["methods"]["nextstop"]["new_only_acc@10"] >= 0.13
    assert metrics["methods"]["most-visited"]["acc@1"] == pytest.approx(0.219, abs=0.001)  # as counted independently
