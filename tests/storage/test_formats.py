"""What users stored with an earlier release must open whole.

The folders in tests/formats were written, from a synthetic city, by the first code to have each format. Never write
them again: a new format gets a migration, and a folder of its own.
"""

import itertools
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from builders import FORMATS
from nextstop import Recommender
from nextstop.evaluation import StreamProtocol
from nextstop.feedback.inputs import NAMES
from nextstop.files.tensors import part_of
from nextstop.graph import schema
from nextstop.learning import Agent
from nextstop.numerics.optimizer_state import restore_moments
from nextstop.storage import read_model
from nextstop.storage.checkpoints import Checkpoints
from nextstop.storage.migrations import INPUTS
from nextstop.tuning.journal import open_journal
from nextstop.tuning.study import load_study
from nextstop_serve.state.exporting import export
from nextstop_serve.state.records import copy_of
from service import row, service


def shares(model, **options):
    """Each place with its share of the scores, which is what those releases gave as its score, and its first reason."""
    places = model.recommend("user-1", 100, **options)["recommendations"]
    return [(each["poi_id"], each["score"] / sum(p["score"] for p in places), each["reasons"][0]) for each in places]


def test_a_run_of_format_1_answers_and_goes_on_learning():
    model = Recommender.load(FORMATS / "run-1")
    answer = model.recommend("user-1")
    assert shares(model, at="2025-01-20T08:00")[:3] == [
        ("place-0", pytest.approx(0.2174, abs=1e-3), "you have visited 7 times"),
        ("place-11", pytest.approx(0.1848, abs=1e-3), "you have visited 5 times"),
        ("place-1", pytest.approx(0.1690, abs=1e-3), "you have visited 10 times"),
    ]
    for minute in range(128):
        model.check_in(**row(minute=minute))
    assert model.recommend("user-1")["model_version"] != answer["model_version"]


@pytest.mark.parametrize(
    ("preset", "best", "best_new"),
    [
        ("nextstop", ("place-10", 0.1422), ("place-10", 0.8799)),
        ("drpr", ("place-18", 0.1098), ("place-18", 0.2578)),
        ("rirl", ("place-21", 0.1361), ("place-18", 0.2098)),
    ],
)
def test_a_run_of_format_2_answers_and_goes_on_learning(preset, best, best_new):
    model = Recommender.load(FORMATS / f"run-2-{preset}")
    for (poi_id, score), year, new_only in (best, 2025, False), (best_new, 2026, True):
        first = shares(model, at=f"{year}-01-20T08:00", new_only=new_only)[0]
        assert first[0] == poi_id
        assert preset != "nextstop" or first[1] == pytest.approx(score, abs=1e-3)  # the others have few candidates
    answer = model.recommend("user-1")
    for minute in range(128):
        model.check_in(**row(minute=minute))
    assert model.recommend("user-1")["model_version"] != answer["model_version"]


def test_a_run_of_format_1_is_saved_again_in_the_current_format_with_the_same_answers(tmp_path):
    (model := Recommender.load(FORMATS / "run-1")).save(tmp_path / "run")
    assert Recommender.load(tmp_path / "run").recommend("user-1", at="2025-02-01T08:00") == model.recommend(
        "user-1", at="2025-02-01T08:00"
    )


@pytest.mark.parametrize("live", ["live-1", "live-2", "live-3"])
def test_a_live_state_has_its_check_ins_edits_and_erasures(tmp_path, live):
    state = shutil.copytree(FORMATS / live, tmp_path / "live")
    assert export(state, tmp_path / "live.csv") == 2
    with service(FORMATS / "run-1", state) as client:
        assert client.status()["live_checkins"] == 2
        latest = client.get("/v1/users/user-3").json()["checkins"][0]
        assert (latest["name"], latest["timestamp"]) == ("Café", "2025-01-27T08:02:00+01:00")
        assert client.recommended("stranger", category="Kiosk") == ["kiosk"]
        assert "place-1" not in client.recommended("user-1", k=100)
        assert client.get("/v1/users/user-2").status_code == 404


def test_a_run_of_format_3_has_its_hours_and_its_erasure():
    model = Recommender.load(FORMATS / "run-3")
    (first,) = model.recommend("user-1", 1, at="2025-01-20T08:00")["recommendations"]
    assert (first["poi_id"], first["score"]) == ("place-1", pytest.approx(0.0786, abs=1e-3))
    assert (model.place("place-1")["opening_hours"], model.place("place-1")["suggest"]) == ("Mo-Fr 09:00-17:00", False)
    assert not model.check_in(**row("user-2"))


def test_a_live_state_of_format_3_has_a_places_hours(tmp_path):
    with service(FORMATS / "run-1", shutil.copytree(FORMATS / "live-3", tmp_path / "live")) as client:
        kiosk = client.get("/v1/places/kiosk").json()
        assert (kiosk["opening_hours"], kiosk["suggest"]) == ("24/7", True)


def test_a_live_state_of_format_2_has_its_choice_of_run(tmp_path):
    with copy_of(shutil.copytree(FORMATS / "live-2", tmp_path / "live")) as records:
        assert records.chosen_over(Path("/runs/a")) == Path("/runs/b")


@pytest.mark.parametrize("run", ["unfinished-1", "unfinished-2"])
def test_a_checkpoint_can_be_gone_on_from(city, run):
    stored = read_model(next((FORMATS / run).glob("*/at-*"))).config
    todays = stored.policy.model_copy(update={"activation": "silu", "weight_decay": 0.2})
    start = Checkpoints(FORMATS / run, "digest", None).latest(stored.model_copy(update={"policy": todays}), {})
    assert (start.model.config.policy.activation, start.model.config.policy.weight_decay) == ("relu", 0)
    agent = Agent.of(start.model)
    agent.loop.set_state(part_of(start.learning, "replay"))
    agent.replica.representation.restore_moments(part_of(start.learning, "graph"))
    restore_moments(agent.trainer.optimizer, part_of(start.learning, "policy"))
    scores = StreamProtocol(city[:96], 32, "nextstop", {})
    scores.restore(64, start.scores)
    for block, experience in agent.run(city[64:96], scored_from=0):
        scores.add(block, experience)
    assert (start.position, len(agent.loop.replay), scores.metrics()["queries"]) == (64, 16, 64)


def test_a_checkpoint_from_before_a_feature_was_added_has_zeros_for_it(monkeypatch):
    def learning():
        config = read_model(next((FORMATS / "unfinished-1").glob("*/at-*"))).config
        return Checkpoints(FORMATS / "unfinished-1", "digest", None).latest(config, {}).learning

    before = learning()
    monkeypatch.setitem(INPUTS, "features", ["new", *INPUTS["features"]])
    after = learning()
    widened = {key for key in after if after[key].shape != before[key].shape}
    assert widened == {"replay/rows/features", "policy/2.exp_avg", "policy/2.exp_avg_sq"}
    for key in widened:
        assert not after[key][..., 0].any()
        assert (after[key][..., 1:] == before[key]).all()


@pytest.mark.parametrize("run", ["run-1", "run-2-nextstop"])
def test_an_older_run_is_held_to_todays_privacy_rule(run):
    """Only the places that are public today are listed, and only the moves between two of them are counted."""
    graph = Recommender.load(FORMATS / run)._agent.graph
    records, listed = graph.arrays.places, set(schema.edges(graph.arrays, schema.ANYWHERE).members.tolist())
    assert listed == {
        row
        for row, place in graph.descriptions.items()
        if not graph.privacy.is_private(place, records["visitors"][row], records["has_regular"][row])
    }
    assert 0 < len(listed) < np.count_nonzero(records["visitors"] >= 3)
    moves = (
        move
        for window in map(graph.window, graph.users.rows.values())
        for move in itertools.pairwise(window["place"].tolist())
    )
    counted = {
        (start, end): count for start, end, count in zip(*schema.edges(graph.arrays, schema.ALSO_VISIT), strict=True)
    }
    assert counted == Counter(move for move in moves if listed.issuperset(move))


def test_a_study_journal_of_format_1_can_be_gone_on_from(city, tmp_path):
    folder = shutil.copytree(FORMATS / "study-1", tmp_path / "study")
    with open_journal(folder, load_study("sampling"), city, {}, resume=True, force=False) as journal:
        assert (journal.missing[:2], journal.trials[2].scores["acc@1"]) == ([1, 3], 0.5)


def test_a_run_and_a_live_state_of_format_4_have_their_feedback_and_their_split(tmp_path):
    model, wanted = Recommender.load(FORMATS / "run-4"), {"at": "2025-01-20T12:30", "suggest": True}
    first = model.recommend("user-1", **wanted)["recommendations"][0]
    assert (first["poi_id"], first["tap_chance"]) == ("place-7", pytest.approx(0.2892, abs=1e-3))
    assert model.recommend("user-1", among="place-8", **wanted)["recommendations"] == []
    model.feedback("open", shown=[])
    with copy_of(shutil.copytree(FORMATS / "live-4", tmp_path / "live")) as records:
        (given,) = records.lists.reported(with_inputs=True)
        assert (given.user_id, list(given.outcomes), given.inputs.shape) == ("user-1", [5, 1, 3], (3, len(NAMES)))
        assert (records.split.read().share, records.split.read().arm_of("user-1")) == (0.5, 1)
        assert records.split.totals() == {("user-1", 1, "taps"): 1}


def test_a_live_state_of_format_5_keeps_a_removed_check_in_out(tmp_path):
    with copy_of(shutil.copytree(FORMATS / "live-5", tmp_path / "live")) as records:
        (removed,) = records.removals()
        assert (removed[:2], removed.is_at("pier"), removed.is_at("quay")) == (
            ("ann", 1_737_961_200_000_000),
            True,
            False,
        )
        assert [each.place.poi_id for each in records.checkins_before(2e9)] == ["quay"]
