"""The `unvisited` protocol, and which methods fit which protocol."""

import json
from dataclasses import replace

import pandas as pd
import pytest

from nextstop import NextstopError, load_config, read_checkins
from nextstop.baselines.next_place.counting import Popular
from nextstop.baselines.registry import BASELINES, DISCOVERERS
from nextstop.checkins.held_out import split_latest_places
from nextstop.checkins.records import Place
from nextstop.config import preset_names
from nextstop.evaluation import task_for
from nextstop.evaluation.comparison import Method, compare
from nextstop.evaluation.methods import methods_named
from nextstop.evaluation.protocols.tasks import places_by_user
from nextstop.evaluation.protocols.unvisited import precision_and_recall
from nextstop_cli import display
from nextstop_cli.main import app


def checkins_of(**histories):
    """Each letter of a history is a check-in at the place of that name. Place `h` is a home."""
    visits = [(user, place) for user, places in histories.items() for place in places]
    rows = [
        (*visit, 1_700_000_000 + i, 40, -74, "Home" if visit[1] == "h" else "Bar") for i, visit in enumerate(visits)
    ]
    return read_checkins(pd.DataFrame(rows, columns=["user_id", "poi_id", "timestamp", "lat", "lon", "category"]))


def test_the_latest_fifth_of_each_users_places_is_held_out_with_all_visits_to_them():
    task = task_for("unvisited", checkins_of(ten="abcdefgijkja", five="zyxwzvzv", four="abcd"))
    assert task.wanted == {"ten": {"j", "k"}, "five": {"v"}}
    assert "".join(task.stream.table["poi_id"].to_pylist()) == "abcdefgia" + "zyxwzz" + "abcd"


def test_a_shuffled_split_holds_out_as_many_places_but_not_the_latest():
    kept, held = split_latest_places(checkins_of(ann="abcdefghij" * 2, bob="abcde"), 0.2, shuffled=True)
    assert (len(kept), len(held)) == (20, 5)
    assert places_by_user(held)["ann"] != {"i", "j"}
    assert not places_by_user(held)["ann"] & places_by_user(kept)["ann"]


def test_of_a_test_file_only_places_new_to_the_user_count_even_if_nobody_knows_them():
    task = task_for("unvisited", checkins_of(ann="ab", bob="c"), test=checkins_of(ann="accz", bob="c", new="a"))
    assert (task.wanted, task.queries, len(task.stream)) == ({"ann": {"c", "z"}, "new": {"a"}}, 2, 3)


def test_precision_and_recall_are_means_over_users():
    metrics = precision_and_recall({"ann": "abcdefg", "bob": "a"}, {"ann": set("bcgz"), "bob": {"a"}})
    assert metrics == pytest.approx({"precision@5": 0.3, "precision@10": 0.2, "recall@5": 0.75, "recall@10": 0.875})


def test_no_list_has_a_visited_private_closed_unknown_or_repeated_place(tmp_path):
    class Everything(Popular):
        def rank(self, user_id, time_s):
            return "?hrcaabb"

    checkins = replace(checkins_of(x="abchr", y="abchr", z="abch", ann="a"), catalogue=(Place("c", closed=True),))
    task = task_for("unvisited", checkins, test=checkins_of(ann="br", new="h"))
    metrics = compare(task, [Method("all", load_config(), Everything)], 5, None, {}, tmp_path)
    rows = pd.read_parquet(tmp_path / "all.parquet").set_index("user_id").map("".join)
    assert rows.to_dict("list") == {"held_out": ["br", "h"], "recommended": ["b", "ab"]}
    assert (metrics["queries"], metrics["methods"]["all"]["recall@5"]) == (2, 0.25)


@pytest.mark.parametrize(
    ("protocol", "test", "message"),
    [("unvisited", None, "more places"), ("unvisited", "a", "have not visited"), ("stream", "c", "takes no --test")],
)
def test_a_task_that_cannot_be_is_explained(protocol, test, message):
    with pytest.raises(NextstopError, match=message):
        task_for(protocol, checkins_of(ann="ab"), test=test and checkins_of(ann=test))


def names_of(names, protocol, preset=None):
    return [method.name for method in methods_named(names, protocol, load_config, preset)]


def test_all_is_whatever_fits_the_protocol():
    assert names_of(["all"], "paper") == [*preset_names(), *BASELINES]
    assert set(names_of(["all"], "unvisited")) == {*BASELINES, *DISCOVERERS}
    assert names_of(None, "unvisited") == list(DISCOVERERS)


def test_a_preset_takes_the_default_ones_place():
    assert names_of(None, "stream", "drpr") == ["drpr", *BASELINES]
    assert [each.config for each in methods_named(["markov"], "stream", load_config, "rirl")] == [
        load_config("rirl")
    ] * 2


def command(*arguments):
    app(["compare", *map(str, arguments)], standalone_mode=False)


@pytest.mark.parametrize(
    ("protocol", "method"),
    [("unvisited", "drpr"), ("stream", "geo-alm"), ("trajectory", "nextstop.baselines.unvisited.ease:EASE")],
)
def test_a_method_that_does_not_fit_is_refused_before_the_data_is_read(protocol, method, tmp_path):
    with pytest.raises(NextstopError, match=f"does not fit the {protocol} protocol"):
        command(
            tmp_path / "missing.csv",
            "--out",
            tmp_path / "out",
            "--protocol",
            protocol,
            "--methods",
            f"popular,{method}",
        )
    assert not (tmp_path / "out").exists()


def test_the_command_takes_a_stand_in_calendar_and_runs_five_seeds(tmp_path):
    for name, places in ("train", range(4)), ("test", [4]):
        rows = [f"u{u}\tp{(u + p) % 6}\t1.3,103.8{(u + p) % 6}\t12:00\t{p}\n" for u in range(6) for p in places]
        (tmp_path / f"{name}.txt").write_text("".join(rows))
    data, test, out = tmp_path / "train.txt", tmp_path / "test.txt", tmp_path / "out"
    options = "--protocol unvisited --methods geo-alm,markov --set geo_alm.epochs=1 --set privacy.min_visitors=1"
    command(data, "--out", out, "--test", test, *options.split())
    methods = json.loads((out / "metrics.json").read_text())["methods"]
    assert [(each["seeds"], each["recall@5"]) for each in methods.values()] == [(5, 1), (1, 1)]
    assert len(pd.read_parquet(out / "predictions" / "geo-alm.parquet")) == 6
    assert "went on to visit" in (out / "report.html").read_text()


@pytest.mark.parametrize("names", [("prec_cat", "avg_dist_km", "a", "b"), ("precision@5", "precision@10", "a", "b")])
def test_a_method_takes_one_line_of_80_columns(names, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    values = {key: 0.123 for name in names for key in (name, f"{name}_std")} | {"seconds": 1234, "avg_dist_km": 11.351}
    display.show_comparison({"queries": 3000, "methods": {"drpr-no-candidates": values}}, names)
    *_, row = capsys.readouterr().out.strip().splitlines()
    assert row.startswith("drpr-no-candidates")
    assert (row.count("±.123"), row.split()[-1]) == (4, "1234")
