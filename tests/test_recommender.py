import json
import shutil
import stat
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import checkin, ids, place, quick_config
from nextstop import NextstopError, Recommender
from nextstop.checkins.records import Place
from nextstop.learning import Agent
from on_disk import contents
from oracle import Oracle, km

AT = "2025-01-27T08:00:00+01:00"


@pytest.fixture(scope="module")
def unchanged(saved_run, city):
    oracle = Oracle(window=200)
    for each in city:
        oracle.apply(each)
    return Recommender.load(saved_run), oracle


def test_an_answer_has_the_documented_shape(model):
    answer = json.loads(json.dumps(model.recommend("user-1", k=5, at=AT)))
    assert list(answer) == ["user_id", "known_user", "model_version", "recommendations"]
    assert answer["known_user"] is True
    scores = [each["score"] for each in answer["recommendations"]]
    assert scores == sorted(scores, reverse=True)
    assert 0.5 < sum(scores) <= 1
    for each in answer["recommendations"]:
        assert " ".join(each) == "poi_id name category latitude longitude score distance_km visited reasons"
        assert each["reasons"]


@given(
    user=st.sampled_from(["user-0", "user-1", "user-7", "stranger"]),
    k=st.sampled_from([1, 10, 500]),
    near=st.tuples(st.floats(45.05, 45.15), st.floats(9.35, 9.45)),
    radius_km=st.sampled_from([None, 0.3, 1.0, 3.0, 25_000]),
    category=st.sampled_from([None, "bar", "Home", "Museum"]),
    new_only=st.booleans(),
)
def test_the_answer_has_k_places_whenever_k_pass_and_no_others(unchanged, user, k, near, radius_km, category, new_only):
    model, oracle = unchanged
    passing = {
        poi_id
        for poi_id in oracle.offerable(user) - (oracle.visited(user) if new_only else set())
        if km(oracle.places[poi_id], Place("", *near)) <= (radius_km or 1e9)
        and (category is None or oracle.places[poi_id].category.lower() == category.lower())
    }
    answer = model.recommend(user, k, at=AT, near=near, radius_km=radius_km, category=category, new_only=new_only)
    assert set(ids(answer)) <= passing
    assert len(set(ids(answer))) == min(k, len(passing))
    for each in answer["recommendations"]:
        assert each["visited"] == (each["poi_id"] in oracle.visited(user))
        assert each["distance_km"] == pytest.approx(km(oracle.places[each["poi_id"]], Place("", *near)), abs=1e-3)


def test_a_filter_reaches_a_place_that_no_source_would_choose():
    agent = Agent.untrained(quick_config(privacy__min_visitors=0))
    for n in range(600):
        agent.observe(checkin(str(n % 7), place(str(n % 300), n % 300 / 1000, category="Bar"), n))
    agent.apply(place("remote", 900, category="Lighthouse"))
    model = Recommender(agent)
    assert ids(model.recommend("1", category="lighthouse")) == ["remote"]
    assert ids(model.recommend("1", near=place("", 899)[1:3], radius_km=2)) == ["remote"]
    assert len(ids(model.recommend("1", k=300, radius_km=1))) == 300


@pytest.mark.parametrize(
    ("hour", "kinds"), [("08:00", {"Station", "Coffee Shop", "Office"}), ("21:30", {"Bar", "Cinema"})]
)
def test_a_stranger_gets_what_is_popular_at_that_hour(model, hour, kinds):
    answer = model.recommend("stranger", k=3, at=f"2025-01-27T{hour}")
    assert not answer["known_user"]
    assert {each["category"] for each in answer["recommendations"]} <= kinds


def test_a_time_without_an_offset_is_read_on_the_clock_where_the_user_is(model):
    for user in "user-1", "stranger":
        assert model.recommend(user, at="2025-01-27T07:00Z") == model.recommend(user, at=AT)
        assert model.recommend(user, at="2025-01-27T08:00") == model.recommend(user, at=AT)


def test_a_time_before_the_last_check_in_sets_only_the_hour_and_weekday(model):
    assert model.recommend("user-1", at="2025-01-07T08:00") == model.recommend("user-1", at="2019-01-08T08:00")
    assert model.recommend("user-1", at="2025-01-07T08:00") != model.recommend("user-1", at="2025-01-07T20:00")


def test_a_check_in_changes_the_very_next_answer(model):
    new = ids(model.recommend("user-1", at=AT, new_only=True))[0]
    assert model.check_in("user-1", new, AT)
    assert not model.check_in("user-1", new, AT)
    assert new not in ids(model.recommend("user-1", at=AT, new_only=True))
    assert ids(model.recommend("user-1", at=AT, radius_km=0.001)) == [new]


def test_a_guests_check_in_cannot_publish_a_home(model):
    model.check_in("owner", "flat", AT, latitude=46.0, longitude=9.0, category="Home")
    model.check_in("guest", "flat", AT, private=False)
    assert ids(model.recommend("stranger", category="Home")) == []


def test_closing_a_misspelt_place_is_refused(model):
    with pytest.raises(NextstopError, match="no place 'plcae-1'"):
        model.update_place("plcae-1", closed=True)


def test_the_policy_learns_after_each_block_of_check_ins(model):
    before = model.recommend("stranger")["model_version"]
    for minute in range(128):
        model.check_in(f"user-{minute % 9}", "place-1", 1_738_000_000 + 60 * minute)
    name, revision = before.split("+")
    assert model.recommend("stranger")["model_version"] == f"{name}+{int(revision) + 1}"


def test_a_closed_place_and_an_erased_user_are_gone_at_once(model):
    best = ids(model.recommend("user-1", at=AT))[0]
    model.update_place(best, closed=True)
    assert best not in ids(model.recommend("user-1", k=500, at=AT))
    model.check_in("user-1", "place-2", AT)
    assert model.erase("user-1")
    assert not model.recommend("user-1")["known_user"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": 0}, "k must be"),
        ({"k": 10**9}, "k must be"),
        ({"radius_km": float("nan")}, "radius must be"),
        ({"radius_km": 1, "user_id": "stranger"}, "no centre"),
        ({"near": "north"}, "latitude and a longitude"),
        ({"near": (91, 0)}, "latitude"),
        ({"at": "soon"}, "not a time"),
        ({"user_id": " "}, "user_id"),
    ],
)
def test_a_bad_request_is_explained(unchanged, arguments, message):
    with pytest.raises(NextstopError, match=message):
        unchanged[0].recommend(**{"user_id": "user-1"} | arguments)


def test_a_refused_check_in_changes_nothing(model):
    before = model.recommend("user-1", at=AT)
    with pytest.raises(NextstopError, match="no position"):
        model.check_in("user-1", "nowhere", AT)
    with pytest.raises(NextstopError, match="future"):
        model.check_in("user-1", "place-1", "2999-01-01T00:00Z")
    assert model.recommend("user-1", at=AT) == before


def test_saving_keeps_others_out_and_replaces_a_run_only_when_forced(model, tmp_path):
    model.save(tmp_path / "run")
    (tmp_path / "run" / "notes.txt").write_text("mine")
    with pytest.raises(NextstopError, match="--force"):
        model.save(tmp_path / "run")
    model.save(tmp_path / "run", force=True)
    assert sorted(path.name for path in (tmp_path / "run").iterdir()) == ["config.yaml", "model", "notes.txt"]
    written = [path for path in tmp_path.rglob("*") if path.name != "notes.txt"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in written} == {0o600, 0o700}


def test_a_save_that_fails_leaves_the_earlier_run_whole(model, tmp_path, monkeypatch):
    model.save(tmp_path / "run")
    before = contents(tmp_path)
    model.check_in("user-1", "place-1", AT)
    monkeypatch.setattr("nextstop.storage.model_files.write_private", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        model.save(tmp_path / "run", force=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("manifest.json", '{"format_version": 99}', "Upgrade Nextstop"),
        ("manifest.json", "{", "cannot be read"),
        ("policy.safetensors", "", "cannot be read"),
    ],
)
def test_a_newer_or_damaged_model_is_explained(saved_run, tmp_path, name, content, message):
    shutil.copytree(saved_run / "model", tmp_path / "moved")
    (tmp_path / "moved" / name).write_text(content)
    with pytest.raises(NextstopError, match=message):
        Recommender.load(tmp_path / "moved")


def test_loading_and_recommending_need_no_ray(saved_run):
    program = "import sys; sys.modules['ray'] = None; from nextstop import Recommender; "
    program += "print(Recommender.load(sys.argv[1]).recommend(1))"
    assert b"poi_id" in subprocess.check_output([sys.executable, "-c", program, saved_run])
