"""Study files, and what they make of the user's settings."""

import re
from pathlib import Path

import pytest

from nextstop import load_config
from nextstop.errors import NextstopError
from nextstop.tuning.study import load_study
from nextstop.tuning.study_file import study_names

WINDOWS = {"grid": {"graph.window": [10, 20]}}


def test_the_bundled_studies_are_the_files_in_tune_configs():
    files = sorted((Path(__file__).parents[2] / "tune_configs").glob("*.yaml"))
    assert study_names() == [file.stem for file in files]
    assert {"ablations", "geo-neighbours", "geo-region-width", "hyperparameters", "sampling"} < set(study_names())
    assert [load_study(name) for name in study_names()] == [load_study(file) for file in files]


def test_sampling_has_each_strategy_once():
    labels = [" ".join(variant.values()) for variant in load_study("sampling").variants]
    assert labels == ["uniform", "reward softmax", "reward top-k", "td softmax", "td top-k"]


def test_a_variant_that_names_a_preset_gets_all_of_it():
    study = load_study("robustness", settings={"block": 64})
    trial = study.assignment(18)
    assert (study.trial_count, trial.subset) == (20, 3)
    assert study.config(trial.variant) == load_config("rirl", settings={"block": 64, "replay.priority": "td"})


def test_any_number_of_points_covers_the_simplex():
    points = [tuple(round(12 * share) for share in each.values()) for each in load_study("reward-weights").variants]
    assert points[0] == (4, 4, 4)
    assert set(points[1:4]) == {(12, 0, 0), (0, 12, 0), (0, 0, 12)}
    assert {share % 4 for point in points[:10] for share in point} == {0}
    assert {share % 2 for point in points[:28] for share in point} == {0}
    assert len(set(points)) == 91
    assert {sum(point) for point in points} == {12}


def test_a_search_begins_with_the_settings_as_they_are():
    study = load_study("hyperparameters", settings={"graph.window": 7})
    assert study.config(study.assignment(1).variant) == load_config(settings={"graph.window": 7})


def test_settings_apply_in_their_order(study_of, tmp_path):
    (tmp_path / "config.yaml").write_text("{block: 1, seed: 1, holdout: 0.1, graph: {window: 1}}")
    content = {"settings": {"block": 2, "seed": 2}, "seeds": 2, **WINDOWS}
    study = study_of(content, None, tmp_path / "config.yaml", {"seed": 3})
    trials = [study.assignment(number) for number in (1, 2, 3, 4)]
    configs = [study.config(trial.variant, trial.seed) for trial in trials]
    assert [(each.graph.window, each.seed) for each in configs] == [(10, 3), (10, 4), (20, 3), (20, 4)]
    assert {(each.holdout, each.block) for each in configs} == {(0.1, 2)}


def test_samples_cut_a_grid_and_cannot_lengthen_it(study_of):
    assert [study_of(WINDOWS, samples=samples).samples for samples in (None, 1, 9)] == [2, 1, 2]


def test_a_number_that_yaml_takes_for_text_is_a_number(study_of):
    assert study_of("grid: {policy.learning_rate: [1e-5]}").variants == ({"policy.learning_rate": 0.00001},)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gird: {block: [1]}", "no key 'gird'. Did you mean 'grid'?"),
        ("grid: {graph.windw: [1]}", "Did you mean 'graph.window'?"),
        ("search: {block: {low: 1, hihg: 9}}", "Did you mean 'high'?"),
        ("search: {block: {low: 1}}", "block: high is missing"),
        ("search: {block: {low: 9, high: 1}}", "low must be below high"),
        ("search: {policy.gamma: {low: 0, high: 0.5, log: true}}", "must lie above zero"),
        ("search: {policy.gamma: {low: 0, high: 1}}", "policy.gamma cannot be 1.0"),
        ("search: {block: {low: 1.5, high: 9}}", "block cannot be 1.5"),
        ("search: {block: 5}", "search: block cannot be 5"),
        ("search: {preset: [drpr, rirl]}", "Compare presets in a grid"),
        ("{search: {block: [1]}, seeds: 2}", "not with a search"),
        ("grid: {replay.priority: [td, newest]}", "replay.priority cannot be 'newest'"),
        ("grid: {block: []}", "grid: block cannot be []"),
        ("grid: {graph: [{window: 5}]}", "all of graph at once"),
        ("grid: {preset: [dprr]}", "no preset 'dprr'"),
        ("grid: {seed: [1, 2]}", "Write `seeds: N`"),
        ("grid: {holdout: [0.1]}", "the same check-ins"),
        ("simplex: [policy.gamma, policy.epsilon]", "simplex cannot be"),
        ("{grid: {block: [1]}, metric: speed}", "metric cannot be 'speed'"),
        ("{grid: {block: [1]}, settings: {holdout: 0}}", "Set holdout above 0"),
        ("{grid: {block: [1]}, protocol: unvisited}", "has no metric mrr@20. It has precision@5"),
        ("description: nothing", "exactly one of grid, simplex and search"),
        ("[1, 2]", "is not a study"),
        ("grid: {", "not valid YAML"),
    ],
)
def test_a_mistake_in_the_file_is_named(study_of, text, message):
    with pytest.raises(NextstopError, match=re.escape(message)):
        study_of(text)


def test_options_that_would_undo_the_study_are_refused(tmp_path):
    (tmp_path / "config.yaml").write_text(load_config().to_yaml())
    with pytest.raises(NextstopError, match="presets alike"):
        load_study("ablations", config_file=tmp_path / "config.yaml")
    with pytest.raises(NextstopError, match="varies preset"):
        load_study("ablations", preset="nextstop")
    with pytest.raises(NextstopError, match=r"varies replay\.draw"):
        load_study("sampling", settings={"replay.draw": "top-k"})
    with pytest.raises(NextstopError, match=r"no study 'ablation'.*ablations"):
        load_study("ablation")
