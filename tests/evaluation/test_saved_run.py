import pytest

from builders import quick_config
from nextstop import Recommender, evaluate
from nextstop.learning import Agent


@pytest.fixture(scope="module")
def runs(city, tmp_path_factory):
    """`early` and `late` differ in where they end. `blind` has only the trending places for candidates."""
    folder = tmp_path_factory.mktemp("runs")
    blind = dict.fromkeys((f"candidates__{name}" for name in ("own", "also_visit", "discovery", "nearby")), 0)
    for name, stop, settings in ("early", 1000, {}), ("late", 1500, {}), ("blind", 1500, blind):
        list((agent := Agent.untrained(quick_config(**settings))).run(city[:stop]))
        Recommender(agent).save(folder / name)
    return folder


def test_runs_that_end_apart_are_scored_on_the_same_check_ins_and_the_difference_is_of_their_figures(runs, city):
    result = evaluate(runs / "early", city, against=runs / "late")
    alone = evaluate(runs / "late", city)
    ours, theirs = result["methods"]["nextstop"], result["methods"]["against"]
    assert (result["queries"], theirs) == (len(city) - 1500, alone["methods"]["nextstop"])
    assert {"acc@1", "mrr@20", "new_only_acc@10", "avg_dist_km"} <= result["difference"].keys()
    for name, gap in result["difference"].items():
        assert gap["low"] <= gap["mean"] <= gap["high"]
        assert gap["mean"] == pytest.approx(ours[name] - theirs[name], abs=1e-9)
    assert "difference" not in alone


def test_a_worse_run_is_found_and_a_run_does_not_differ_from_itself(runs, city):
    assert evaluate(runs / "blind", city, against=runs / "late")["difference"]["acc@1"]["high"] < 0
    same = evaluate(runs / "late", city, against=runs / "late")["difference"]
    assert {value for gap in same.values() for value in gap.values()} == {0}
