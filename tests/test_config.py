import pytest

from nextstop import Config, NextstopError, load_config
from nextstop.config import parse_settings


def test_single_settings_win_over_the_file_and_the_file_over_the_preset(tmp_path):
    (tmp_path / "c.yaml").write_text("graph: {window: 7, zone_km: 2}\n", encoding="utf-16")
    config = load_config(
        "nextstop", tmp_path / "c.yaml", parse_settings(["graph.window=9", "policy.learning_rate=1e-4"])
    )
    assert (config.graph.window, config.graph.zone_km, config.policy.learning_rate) == (9, 2, 0.0001)
    assert config.replay == Config().replay


def test_a_written_config_reads_back_the_same(tmp_path):
    config = load_config(settings=parse_settings(["policy.hidden=[8, 4]", "privacy.categories=[Café, 'no']"]))
    (tmp_path / "c.yaml").write_text(config.to_yaml(), encoding="utf-8")
    assert load_config(file=tmp_path / "c.yaml") == config


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("graph.windwo=5", "Did you mean 'graph.window'"),
        ("gamma=0.5", "Did you mean 'policy.gamma'"),
        ("graph.window=0", "graph.window cannot be 0"),
        ("policy.epsilon=.nan", "policy.epsilon cannot be nan"),
        ("replay.priority=best", "'uniform', 'reward' or 'td'"),
        ("candidates.choice=all", "do not go together: .*policy.inputs"),
        ("policy.outputs=5", "policy.outputs needs candidates.choice=all"),
        ("graph.window", "KEY=VALUE"),
        ("policy.hidden=[1", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_explained(assignment, message):
    with pytest.raises(NextstopError, match=message):
        load_config(settings=parse_settings([assignment]))


def test_an_unknown_preset_lists_the_known_ones():
    with pytest.raises(NextstopError, match=r"Choose from: drpr, .*nextstop"):
        load_config("../config")


def test_a_file_that_only_names_a_preset_gets_that_presets_settings(tmp_path):
    (tmp_path / "c.yaml").write_text("preset: imup")
    assert load_config(file=tmp_path / "c.yaml") == load_config("imup")
    assert load_config(settings={"preset": "my own"}) == Config(preset="my own")


@pytest.mark.parametrize(
    ("preset", "section"),
    [("drpr-static", "representation"), ("drpr-no-exit", "graph"), ("drpr-no-candidates", "candidates")],
)
def test_an_ablation_differs_from_drpr_in_one_part(preset, section):
    whole = dict(load_config("drpr"))
    assert {name for name, value in load_config(preset) if value != whole[name]} == {"preset", section}
