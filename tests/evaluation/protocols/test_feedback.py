import pandas as pd
import pytest

from builders import quick_config
from nextstop import NextstopError, read_checkins
from nextstop.baselines.feedback.counting import NoFeedback, TimesShown
from nextstop.baselines.registry import RERANKERS, load_method
from nextstop.checkins.synthetic import synthetic_city
from nextstop.evaluation import task_for
from nextstop.evaluation.comparison import compare
from nextstop.evaluation.methods import methods_named
from nextstop.evaluation.protocols.feedback import real_visits, simulate
from nextstop.learning import Agent
from nextstop.numerics.determinism import one_thread
from nextstop.tuning.study import load_study
from nextstop.tuning.validation import feedback_metrics, study_task, trial_streams


def test_lists_come_once_a_day_from_30_percent_until_30_days_before_the_end_and_taps_look_30_days_ahead():
    days = [0, 1, 2, 3.1, 3.2, 4, 33, 33.2, 35, 35]
    table = {
        "user_id": "ann",
        "poi_id": list("abcdefghij"),
        "timestamp": [1_704_067_200 + 86_400 * day for day in days],
    }
    checkins = read_checkins(pd.DataFrame(table).assign(latitude=5.6, longitude=-0.2))  # Accra keeps UTC
    task = task_for("feedback", checkins)
    assert (task.trained_on, task.scored.nonzero()[0].tolist()) == (3, [3, 5])
    assert real_visits(checkins)(next(iter(checkins[3:]))) == set("defg")
    with pytest.raises(NextstopError, match="longer time"):
        task_for("feedback", checkins[:6])


def test_where_users_tap_what_they_would_not_have_visited_feedback_earns_half_as_many_taps_again():
    city = synthetic_city(users=30, places=300, days=75)
    task, agent = task_for("feedback", read_checkins(city)), Agent.untrained(quick_config())
    visited, bars = city.groupby("user_id")["poi_id"].agg(set), set(city.query("category == 'Bar'")["poi_id"])
    methods = {"ours": None, "none": NoFeedback, "shown": TimesShown, "vw": load_method("vowpal-wabbit", RERANKERS)}
    with one_thread():
        list(agent.run(task.stream[: task.trained_on]))
        results = simulate(task, agent.to_model(), methods, wishes=lambda checkin: bars - visited[checkin.user_id])
    taps = {name: each["taps_per_list"] for name, each in results.items()}
    assert taps["ours"] > 1.5 * taps["none"] > 0
    assert taps["ours"] > taps["shown"] > taps["none"] < taps["vw"]


def test_its_methods_and_those_of_other_protocols_do_not_mix():
    assert [each.name for each in methods_named(None, "feedback", quick_config)] == ["nextstop", *RERANKERS]
    for name, protocol in ("markov", "feedback"), ("times-shown", "stream"):
        with pytest.raises(NextstopError, match="feedback"):
            methods_named([name], protocol, quick_config)


def test_a_study_scores_its_winner_on_the_held_out_lists_and_a_trial_as_a_comparison_would(tmp_path):
    def train(checkins, config, *_):
        list((agent := Agent.untrained(config)).run(checkins))
        return agent.to_model()

    checkins, config = read_checkins(synthetic_city(users=6, places=60, days=240)), quick_config()
    task = study_task(study := load_study("feedback"), checkins)
    (stream,) = trial_streams(study, task)
    with one_thread():
        held_out = feedback_metrics(checkins, config, {}, train, task.trained_on)
        trial = feedback_metrics(stream, config, {}, train)
        methods = methods_named(["nextstop", "no-feedback"], "feedback", lambda _: config)
        compared = compare(task_for("feedback", stream), methods, 1, train, {}, tmp_path)
    assert len(stream) == task.trained_on == len(checkins) * 4 // 5
    assert 0 < held_out["queries"] == task.scored[task.trained_on :].sum() < trial["queries"] == compared["queries"]
    assert list(held_out["methods"]) == ["nextstop", "no-feedback", "times-shown"]
    assert trial["methods"]["nextstop"]["taps_per_list"] == compared["methods"]["nextstop"]["taps_per_list"] > 0
    with pytest.raises(NextstopError, match="Raise holdout"):
        study_task(study, checkins[: len(checkins) // 2])
