import shutil
import stat

import pandas as pd
import pyarrow as pa
import pytest

from nextstop import NextstopError, Recommender, forget
from nextstop.evaluation.predictions import PredictionsFile
from nextstop.policy.scored_rows import PREDICTIONS
from on_disk import on_disk

AT = "2025-01-27T08:00"


@pytest.fixture
def run(model, tmp_path):
    model.check_in("secret person", "secret home", AT, latitude=45.1, longitude=9.4, category="Home")
    model.check_in("secret person", "place-1", "2025-01-27T09:00")
    model.save(run := tmp_path / "run")
    predictions = PredictionsFile(run / "predictions.parquet")
    for hour, user in enumerate(["user-1", "secret person", "user-2"]):
        row = [user], [hour], ["place-1"], [["secret home" if hour == 1 else "place-2"]]
        predictions.add(pa.table(list(row), schema=PREDICTIONS))
    predictions.close()
    shutil.copytree(run / "model", run / ".checkpoints" / "at-1" / "model")
    shutil.copytree(run / "model", run / ".unfinished-1" / "model")
    (run / "rejected.csv").write_text("value\nsecret\n")
    return run


def test_no_byte_of_a_run_names_them_afterwards_and_the_rest_is_as_after_an_erasure(run, model):
    before = pd.read_parquet(run / "predictions.parquet")
    assert forget(run, " secret person", "stranger") == (1, 1, True)
    assert not on_disk(run, "secret")
    assert {stat.S_IMODE(path.stat().st_mode) for path in run.rglob("*")} == {0o600, 0o700}
    assert pd.read_parquet(run / "predictions.parquet").equals(before.drop(1).reset_index(drop=True))
    model.erase("secret person")
    model._agent.to_model()  # which counts discovery's links again
    assert Recommender.load(run).recommend("user-1", at=AT) == model.recommend("user-1", at=AT)
    assert forget(run, "secret person") == (0, 0, False)


def test_a_model_folder_on_its_own_will_do(run, tmp_path):
    moved = (run / "model").rename(tmp_path / "moved")
    assert forget(moved, "secret person").users == 1
    assert not Recommender.load(moved).recommend("secret person")["known_user"]


def test_naming_the_model_within_a_run_reaches_the_whole_run(run):
    assert forget(run / "model", "secret person") == (1, 1, True)


def test_another_folder_is_left_alone(tmp_path):
    (tmp_path / "rejected.csv").touch()
    with pytest.raises(NextstopError, match="not a run folder"):
        forget(tmp_path, "user-1")
    assert (tmp_path / "rejected.csv").exists()


def test_forgetting_that_is_cut_off_between_two_renames_can_be_repeated(saved_run, tmp_path, monkeypatch):
    def rename_only_away(path, target):
        if target.name == "model":
            raise KeyboardInterrupt
        return path.replace(target)

    run = shutil.copytree(saved_run, tmp_path / "run")
    with monkeypatch.context() as patch:
        patch.setattr(type(run), "rename", rename_only_away)
        with pytest.raises(KeyboardInterrupt):
            forget(run, "user-1")
    assert not (run / "model").exists()
    assert forget(run, "user-1").users == 1
    assert [Recommender.load(run).recommend(user)["known_user"] for user in ("user-1", "user-2")] == [False, True]
