"""Feedback through `Recommender`."""

import time
from collections import Counter

import pytest

from builders import ids, quick_config
from nextstop import NextstopError, Recommender, forget
from nextstop.learning import Agent
from nextstop.storage import read_model

AT = 1_737_977_400  # lunch on the day after the test city's last


def suggested(model, user="user-1", k=5, at=AT, **options):
    return model.recommend(user, k, at=at, suggest=True, **options)


def test_a_dismissed_place_is_gone_from_that_users_suggestions_alone_and_after_a_save(model, tmp_path):
    first, later = suggested(model), suggested(model, "user-2")
    gone = ids(first)[0]
    assert "tap_chance" not in first["recommendations"][0]
    assert "list_id" not in model.recommend("user-1")
    model.feedback(first["list_id"], dismissed=[gone])
    model.save(tmp_path / "run")
    for each in model, Recommender.load(tmp_path / "run"):
        assert gone not in ids(answer := suggested(each, k=100))
        assert all(0 < place["tap_chance"] < 1 for place in answer["recommendations"])
        assert ids(each.recommend("user-1", at=AT, among=[gone])) == ids(suggested(each, "new", among=[gone])) == [gone]
        each.feedback(later["list_id"], dismissed=ids(later))
        assert not {*ids(later)} & {*ids(suggested(each, "user-2"))}


def test_feedback_changes_no_score(model):
    before = suggested(model, k=20)
    model.feedback(before["list_id"], shown=ids(before), tapped=ids(before)[3])
    after = suggested(model, k=20, among=ids(before))
    assert ids(after) != ids(before)
    assert {(p["poi_id"], p["score"]) for p in after["recommendations"][:5]} <= {
        (p["poi_id"], p["score"]) for p in before["recommendations"]
    }


def test_an_unknown_list_or_place_is_refused_and_nothing_of_that_call_counts(model):
    answer = suggested(model)
    with pytest.raises(NextstopError, match="There is no list 'nonsense'"):
        model.feedback("nonsense", shown=ids(answer))
    with pytest.raises(NextstopError, match="'elsewhere' was not in the list"):
        model.feedback(answer["list_id"], dismissed=[ids(answer)[0], "elsewhere"])
    assert suggested(model)["recommendations"] == answer["recommendations"]


def test_lists_expire_and_dismissals_with_them(model, tmp_path):
    reranker, answer, ignored = model._agent.replica.reranker, suggested(model), suggested(model)
    model.feedback(answer["list_id"], dismissed=ids(answer)[0])
    reranker.clock = lambda: time.time() + 49 * 3600
    model.feedback(answer["list_id"], shown=ids(answer))
    with pytest.raises(NextstopError, match="no list"):
        model.feedback(ignored["list_id"], shown=ids(ignored))
    reranker.clock = lambda: time.time() + 91 * 86_400
    model.save(tmp_path / "run")
    assert not read_model(tmp_path / "run").given_lists + read_model(tmp_path / "run").snapshot.feedback.lists
    assert suggested(model)["recommendations"] == answer["recommendations"]


@pytest.mark.parametrize("is_reported_first", [True, False])
def test_a_visit_counts_whether_it_or_the_feedback_comes_first(model, is_reported_first):
    answer = suggested(model)
    steps = [
        lambda: model.check_in("user-1", ids(answer)[1], AT + 600),
        lambda: model.feedback(answer["list_id"], shown=ids(answer)[:3]),
    ]
    for step in steps[:: -1 if is_reported_first else 1]:
        step()
    assert [list(each.outcomes) for each in model._agent.feedback.lists] == [[1, 9, 1, 0, 0]]


@pytest.mark.parametrize("user", ["user-1", "never checked in"])
def test_erasing_and_forgetting_take_a_users_lists_along(model, tmp_path, user):
    for each in user, "user-2":
        answer, _ = suggested(model, each), suggested(model, each)
        model.feedback(answer["list_id"], shown=ids(answer))
    model.save(tmp_path / "forgotten")
    forget(tmp_path / "forgotten", user)
    model.erase(user)
    model.save(tmp_path / "erased")
    assert len(model._agent.feedback.loop.replay) == 1
    for stored in map(read_model, (tmp_path / "forgotten", tmp_path / "erased")):
        assert [each.user_id for each in (*stored.given_lists, *stored.snapshot.feedback.lists)] == ["user-2"] * 3


def test_each_place_is_shown_as_often_as_its_propensity_says(city):
    agent = Agent.untrained(quick_config(feedback__epsilon=0.5))
    for checkin in city[:600]:
        agent.apply(checkin)
    model = Recommender(agent)
    model.feedback((first := suggested(model, "user-2"))["list_id"], shown=ids(first))
    model.recommend_many({"user_id": "user-1", "k": 3, "at": AT + n / 1e3, "suggest": True} for n in range(1500))
    lists = [each for each in agent.feedback.lists if each.user_id == "user-1"]
    shown = Counter(
        pair for each in lists for pair in zip(each.places, [round(p, 3) for p in each.propensities], strict=True)
    )
    assert len(shown) > 20
    for (_, propensity), times in shown.items():
        assert times == pytest.approx(1500 * propensity, abs=4 * (1500 * propensity * (1 - propensity)) ** 0.5 + 1e-9)
