"""What trials are given, and what they are scored on."""

import pickle
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from builders import quick_config
from nextstop.errors import NextstopError
from nextstop.evaluation import first_held_out, task_for
from nextstop.evaluation.protocols.tasks import places_by_user
from nextstop.learning import Agent
from nextstop.tuning.study import load_study
from nextstop.tuning.validation import (
    Validator,
    check_metric,
    scored_share,
    stretches,
    trial_streams,
    unvisited_metrics,
    validation_task,
)
from nextstop_rllib.tuning.trainable import GeoALMWorker, TrialInputs

GRID = {"grid": {"block": [64]}}


def with_column(checkins, name, values):
    index = checkins.table.schema.get_field_index(name)
    return replace(checkins, table=checkins.table.set_column(index, name, pa.array(values, pa.string())))


@pytest.mark.parametrize("subsets", [1, 5])
def test_not_a_byte_of_what_trials_get_depends_on_the_held_out_part(study_of, city, subsets):
    study, stream = study_of({**GRID, "subsets": subsets}), city[:1000]
    other = with_column(stream, "user_id", stream.table["user_id"].to_pylist()[:800] + ["stranger"] * 200)
    ours, theirs = (trial_streams(study, task_for("stream", each)) for each in (stream, other))
    assert ours == theirs
    assert sum(map(len, theirs)) == 800
    assert b"stranger" not in pickle.dumps(theirs)


def test_subsets_keep_histories_whole_and_follow_the_seed(study_of, city):
    def users(seed):
        streams = trial_streams(study_of({**GRID, "subsets": 5}, settings={"seed": seed}), task_for("stream", city))
        assert all((stream.times_s[1:] >= stream.times_s[:-1]).all() for stream in streams)
        return [set(stream.table["user_id"].to_pylist()) for stream in streams]

    first = users(0)
    assert sum(map(len, first)) == len(set.union(*first))
    assert max(map(len, first)) - min(map(len, first)) <= 1
    assert first == users(0) != users(1)


def test_early_stretches_come_before_the_validation_slice():
    assert stretches(12_000, early=True) == [range(1500, 3000), range(3000, 6000), range(9600, 12_000)]
    assert stretches(12_000, early=False) == [range(9600, 12_000)]
    assert all(stretches(10, early=True))


def test_each_stretch_is_scored_on_its_own(city):
    stream, config, truths = city[:400], quick_config(), []
    validator = Validator(stream, config, {}, early=True)
    for block, experience in Agent.untrained(config).run(stream):
        assert validator.scores is None
        validator.add(block, experience)
        truths += experience.truth.tolist()
    expected = [np.mean(np.array(truths[start:stop]) >= 0) for start, stop in ((50, 100), (100, 200), (320, 400))]
    assert [scores["candidate_recall"] for scores in (*validator.early, validator.scores)] == pytest.approx(expected)


def test_a_study_that_the_data_cannot_answer_is_refused(study_of, city):
    with pytest.raises(NextstopError, match="fewer subsets"):
        trial_streams(study_of({**GRID, "subsets": 500}), task_for("stream", city))
    with pytest.raises(NextstopError, match="needs categories"):
        check_metric(study_of({**GRID, "metric": "prec_cat"}), [with_column(city, "category", [None] * len(city))], {})
    with pytest.raises(NextstopError, match="needs word vectors"):
        check_metric(study_of({**GRID, "metric": "avg_sim"}), [city], {})


def test_a_geo_trial_is_judged_on_places_that_neither_it_nor_the_held_out_part_has(city):
    study, task = load_study("geo-neighbours", settings={"geo_alm.epochs": 2}), task_for("unvisited", city)
    (stream,) = trial_streams(study, task)
    trial = validation_task(stream)
    assert not any(places & task.wanted.get(user, set()) for user, places in places_by_user(stream).items())
    worker = GeoALMWorker.__new__(GeoALMWorker)  # without Tune's folders
    worker.setup({}, TrialInputs(study, [stream], {}))
    worker.config = {"assignment": study.assignment(2)}
    config = study.config({"geo_alm.neighbours": 2}, seed=1)
    assert worker.step()["scores"] == unvisited_metrics(trial, config)["methods"]["geo-alm"]


def test_a_search_by_new_places_asks_for_them_from_its_first_stretch_on(tmp_path):
    (tmp_path / "s.yaml").write_text("metric: new_only_acc@10\nsearch: {block: [64, 128]}")
    assert first_held_out(12_000, scored_share(load_study(tmp_path / "s.yaml"))) == 1500
    assert first_held_out(12_000, scored_share(load_study("hyperparameters"))) == 9600
