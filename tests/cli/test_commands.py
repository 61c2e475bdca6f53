"""The commands that need no Ray, and the mistakes that must be caught before it starts."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from nextstop.checkins.synthetic import synthetic_city
from nextstop_cli.main import main
from ports import free_port
from service import row, service

OWN_MODEL = """
import nextstop

class Again(nextstop.Baseline):
    def __init__(self, seed):
        self.last = {}

    def learn(self, checkin):
        self.last[checkin.user_id] = [checkin.place.poi_id]

    def rank(self, user_id, time_s):
        return self.last.get(user_id, [])
"""


@pytest.fixture
def nextstop(monkeypatch, capsys, tmp_path, saved_run):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nextstop.cluster.capacity.ray_session", lambda *_, **__: pytest.fail("Ray was started"))
    monkeypatch.setattr("nextstop_serve.deploy.server.serve_session", lambda *_, **__: pytest.fail("Ray was started"))
    monkeypatch.delenv("NEXTSTOP_API_KEY", raising=False)
    (tmp_path / "run").symlink_to(saved_run)
    (tmp_path / "one.csv").write_text("user_id,poi_id,timestamp,latitude,longitude\nu,p,2024-05-06T07:00Z,40,-74\n")

    def call(line):
        monkeypatch.setattr(sys, "argv", ["nextstop", *shlex.split(line)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    return call


def test_recommend_prints_the_same_object_as_python(nextstop, model):
    options = "-k 3 --at 2025-01-27T19:00 --near 45.1,9.4 --radius-km 4 --category Bar --new-only"
    status, out, _ = nextstop(f"recommend run --user user-1 {options} --json")
    filters = {"at": "2025-01-27T19:00", "near": (45.1, 9.4), "radius_km": 4, "category": "Bar", "new_only": True}
    assert status == 0
    assert len(json.loads(out)["recommendations"]) == 3
    assert json.loads(out) == model.recommend("user-1", 3, **filters)


def test_the_options_of_a_suggestion_and_similar_places_are_pythons(nextstop, model):
    line = "--suggest --open-only --near 45.1,9.4 --near-km 2 --category Bar --category Park --exclude-category Park"
    among = [f"place-{n}" for n in range(120)]
    line += f" --exclude place-7 --among {' --among '.join(among)} --at 2025-01-27T19:00"
    options = {"suggest": True, "open_only": True, "near": (45.1, 9.4), "near_km": 2, "category": ["Bar", "Park"]}
    options |= {"exclude_category": "Park", "exclude": "place-7", "among": among, "at": "2025-01-27T19:00"}
    answer = json.loads(nextstop(f"recommend run --user user-1 {line} --json")[1])
    assert answer == model.recommend("user-1", **options) | {"list_id": answer["list_id"]}
    bar = answer["recommendations"][0]["poi_id"]
    assert json.loads(nextstop(f"similar run --place {bar} -k 2 --json")[1]) == model.similar(bar, 2)
    assert model.similar(bar)["places"][0]["poi_id"] in nextstop(f"similar run --place {bar}")[1]


def test_a_places_name_cannot_style_or_steer_the_terminal(nextstop, model):
    model.update_place("x", latitude=45.1, longitude=9.4, name="[red]\x1b[2J:smile:", category="Zoo", private=False)
    model.save("other")
    assert r"[red]\x1b[2J:smile:" in nextstop("recommend other --user user-1 --category zoo")[1]


def test_everyones_lists_are_those_that_each_would_get(nextstop, model):
    status, _, err = nextstop("recommend run --all-users --out lists.parquet -k 3 --at 2025-01-27T19:00 --new-only")
    lists = pd.read_parquet("lists.parquet")
    assert (status, "50 of 50 users" in err, lists["user_id"].nunique()) == (0, True, 50)
    for user, rows in lists.groupby("user_id"):
        alone = model.recommend(user, 3, at="2025-01-27T19:00", new_only=True)["recommendations"]
        assert rows[["rank", "poi_id", "reasons"]].values.tolist() == [
            [rank, each["poi_id"], "; ".join(each["reasons"])] for rank, each in enumerate(alone, 1)
        ]


def test_with_a_live_state_they_leave_out_the_erased_and_the_closed_and_hold_no_formula(nextstop, saved_run, tmp_path):
    with service(saved_run, tmp_path / "live", learn=False) as client:
        client.check_in(row("=cmd()"))
        client.delete("/v1/users/user-2")
        client.put("/v1/places/place-1", json={"closed": True})
        assert nextstop("recommend run --all-users --out lists.csv -k 100 --state live")[0] == 0
    lists = pd.read_csv("lists.csv")
    assert set(lists["user_id"]) & {"=cmd()", "'=cmd()", "user-2"} == {"'=cmd()"}
    assert "place-1" not in set(lists["poi_id"])
    assert (tmp_path / "lists.csv").stat().st_mode & 0o777 == 0o600


def test_evaluate_prints_metrics(nextstop):
    later = synthetic_city(users=50, places=120, days=23).query("timestamp > '2025-01-27T06:00+01:00'")
    later.to_csv("later.csv", index=False)
    status, out, _ = nextstop("evaluate run later.csv --json")
    assert (status, json.loads(out)["queries"]) == (0, len(later))


def test_compare_runs_a_users_own_model_from_the_current_folder(nextstop, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "mine.py").write_text(OWN_MODEL)
    table = synthetic_city(users=20, places=50, days=14)
    pd.concat([table, table[:1].assign(latitude=91)]).to_csv("city.csv", index=False)
    status, out, err = nextstop(
        "compare city.csv --protocol paper --out results --methods popular,mine:Again --seeds 2"
    )
    assert (status, "mine:Again" in out, "fewer than 15,000" in err) == (0, True, True)
    repeats = (table.groupby("user_id")["poi_id"].shift() == table["poi_id"])[len(table) * 4 // 5 :]
    methods = json.loads((tmp_path / "results" / "metrics.json").read_text())["methods"]
    assert (methods["mine:Again"]["acc@1"], methods["mine:Again"]["seeds"]) == (pytest.approx(repeats.mean()), 2)
    assert sorted(path.name for path in (tmp_path / "results").rglob("*.*")) == [
        "metrics.json",
        "mine_Again.parquet",
        "popular.parquet",
        "rejected.csv",
        "report.html",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train absent.csv --out new", "absent.csv"),
        ("train one.csv --out run", "--force"),
        ("train one.csv --out one.csv", "is a file"),
        ("train one.csv --out one.csv/new", "Cannot write"),
        ("train one.csv --out new --holdout 1", "holdout cannot be 1"),
        ("train one.csv --out new --runners 0", "runners cannot be 0"),
        ("train one.csv --out new --set graph.widow=3", "graph.window"),
        ("train one.csv --out new --config absent.yaml", "absent.yaml"),
        ("train one.csv --out new --preset best", "no preset"),
        ("train one.csv --out new --word-vectors absent.txt", "absent.txt"),
        ("train one.csv --out run --resume", "nothing to resume"),
        ("train one.csv --out new --runners 100000", "Lower --runners"),
        ("train one.csv --out new --gpus-per-learner 2", "one GPU at most"),
        ("tune sampling one.csv --out new --gpus-per-trial 2", "from 0 to 1"),
        ("recommend run", "either --user"),
        ("recommend run --all-users", "with --out"),
        ("recommend run --all-users --out one.csv", "--force"),
        ("recommend run --all-users --out new.csv -k 0", "k must be"),
        ("export --state new --out new.csv", "holds no live state"),
        ("backup --state absent --out new", "holds no live state"),
        ("forget new --user 1", "not a run folder"),
        ("demo --out run", "--force"),
        ("recommend absent --user 1", "not a run folder"),
        ("recommend run --user user-1 --near here", "latitude and a longitude"),
        ("serve absent --state new --port PORT", "not a run folder"),
        ("serve run --state run/live --port PORT", "cannot be inside"),
        ("serve run --state new --host 0.0.0.0", "NEXTSTOP_API_KEY"),
        ("compare one.csv --out new", "nothing to train on"),
        ("compare one.csv --out new --protocol best", "Choose from: stream"),
        ("compare one.csv --out new --methods markof", "Did you mean 'markov'"),
        ("compare one.csv --out new --methods absent:Model", "No module named 'absent'"),
        ("compare one.csv --out new --methods json:JSONDecoder", "subclass of nextstop.Baseline"),
        ("evaluate run one.csv", "No check-in is later"),
    ],
)
def test_a_mistake_gives_one_message_and_status_2(nextstop, tmp_path, line, message):
    status, out, err = nextstop(line.replace("PORT", str(free_port())))
    assert (status, out) == (2, "")
    assert message in err
    assert err.count("Error:") == 1
    assert not (tmp_path / "new").exists()


def test_a_published_split_scores_the_marked_rows_of_its_last_file(nextstop, tmp_path):
    header = "user_id,poi_id,timestamp,latitude,longitude,scored\n"
    (tmp_path / "history.csv").write_text(
        f"{header}u,q,2024-05-07T07:00Z,40,-74,true\nu,q,2024-05-08T07:00Z,40,-74,true\n"
    )
    (tmp_path / "test.csv").write_text(
        f"{header}u,q,2024-05-09T07:00Z,40,-74,true\nu,p,2024-05-10T07:00Z,40,-74,false\n"
    )
    line = "compare one.csv --test history.csv --test test.csv --protocol trajectory --methods most-visited --out new"
    assert nextstop(line)[0] == 0
    metrics = json.loads((tmp_path / "new" / "metrics.json").read_text())
    assert (metrics["queries"], metrics["methods"]["most-visited"]["acc@1"]) == (1, 1)


def test_a_missing_extra_names_the_command_that_installs_it(nextstop, monkeypatch):
    monkeypatch.setitem(sys.modules, "nextstop.baselines.next_place.light_fm", None)
    status, _, err = nextstop("compare one.csv --out new --methods lightfm")
    assert (status, "pip install '.[baselines]'" in err, "'lightfm-next" in err) == (2, True, True)


def test_the_version_is_the_changelogs_latest(nextstop):
    latest = re.search(r"## (\d\S+)", (Path(__file__).parents[2] / "CHANGELOG.md").read_text())[1]
    assert nextstop("--version")[:2] == (0, f"nextstop {latest}\n")


def test_help_imports_nothing_heavy():
    program = "import sys, nextstop_cli.main; print(*sys.modules)"
    assert not {b"numpy", b"pandas", b"pyarrow", b"torch", b"ray"} & set(
        subprocess.check_output([sys.executable, "-c", program]).split()
    )
