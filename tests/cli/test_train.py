"""`nextstop train` as a user runs it, with its own Ray."""

import json
import signal
import stat

import pandas as pd
import pytest

from nextstop import Recommender, load_config
from nextstop.checkins.synthetic import synthetic_city
from watching import Watched


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("train"), synthetic_city(users=30, places=80, days=14)[:700]
    table.loc[5, "latitude"] = 123
    table.to_csv(folder / "checkins.csv", index=False)
    (folder / "places.csv").write_text("poi_id,lat,lon,category,private\nnew,45.1,9.4,Zoo,false\n")
    options = "--holdout", 0.1, "--seed", 3, "--set", "block=256", "--places", "places.csv"
    command = Watched(folder, "train", "checkins.csv", "--out", "runs/city", *options).watch()
    assert command.process.returncode == 0, command.stderr
    return command


def test_the_run_folder_is_whole_and_private(trained):
    run = trained.folder / "runs" / "city"
    names = "config.yaml metrics.json model predictions.parquet ray.log rejected.csv report.html"
    assert sorted(path.name for path in run.iterdir()) == names.split()
    assert {stat.S_IMODE(path.stat().st_mode) for path in (run, *run.rglob("*"))} == {0o600, 0o700}
    assert load_config(file=run / "config.yaml") == load_config(settings={"holdout": 0.1, "seed": 3, "block": 256})
    metrics = json.loads((run / "metrics.json").read_text())
    assert metrics["queries"] == len(pd.read_parquet(run / "predictions.parquet")) == 699 - 629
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


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_no_process_and_no_half_result(tmp_path, how):
    command = Watched(tmp_path, "demo", "--out", "run")
    command.watch(until=lambda: "Training:" in command.stderr).process.send_signal(how)
    assert command.watch().process.returncode != 0
    assert command.survivors() == []
    assert "Traceback" not in command.stderr
    assert [path.name for path in (tmp_path / "run").iterdir()] == ["ray.log"]


def test_new_york_reaches_its_accuracy(real_data, tmp_path):
    command = Watched(tmp_path, "train", real_data / "foursquare-nyc" / "checkins.csv.gz", "--out", "nyc").watch()
    assert command.process.returncode == 0, command.stderr
    metrics = json.loads((tmp_path / "nyc" / "metrics.json").read_text())
    assert metrics["queries"] == 29_496
    assert metrics["methods"]["nextstop"]["acc@1"] >= 0.39
    assert metrics["methods"]["nextstop"]["mrr@20"] >= 0.51
    assert metrics["methods"]["nextstop"]["new_only_acc@10"] >= 0.13
    assert metrics["methods"]["most-visited"]["acc@1"] == pytest.approx(0.219, abs=0.001)  # as counted independently
