import statistics
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import nextstop
from builders import experience_of, quick_config
from nextstop.baselines.next_place.counting import Markov, Popular
from nextstop.evaluation import StreamProtocol, first_held_out, task_for
from nextstop.evaluation.comparison import Method, compare
from nextstop.evaluation.report.pages import write_comparison
from nextstop.learning import Agent


def in_process(checkins, config, word_vectors, on_block):
    agent = Agent.untrained(config, word_vectors)
    for block, experience in agent.run(checkins, first_held_out(len(checkins), config.holdout)):
        on_block(block, experience)
    return agent.to_model()


def test_the_stream_protocol_gives_the_figures_that_train_does(city, tmp_path):
    task, config = task_for("stream", city[:1000]), quick_config()
    methods = [Method("nextstop", config), Method("markov", config, Markov)]
    compared = compare(task, methods, 1, in_process, {}, tmp_path)["methods"]
    with StreamProtocol(task.stream, 800, "nextstop", {}) as scores:
        in_process(task.stream, config, {}, scores.add)
    for name in "nextstop", "markov":
        assert scores.sheets[name].metrics() == pytest.approx(
            {key: compared[name][key] for key in scores.sheets[name].metrics()}
        )
        assert len(pd.read_parquet(tmp_path / f"{name}.parquet")) == 200


def test_the_paper_protocol_takes_the_first_15_000(city, monkeypatch):
    monkeypatch.setattr("nextstop.evaluation.protocols.tasks.PAPER_CHECKINS", 1500)
    task = task_for("paper", city)
    assert (len(task.stream), task.trained_on, task.scored.sum()) == (1500, 1200, 300)


def test_the_trajectory_protocol_scores_the_ends_of_test_trajectories_that_training_knew():
    visits = [("rare user", "p", 0), ("a", "rare place", 1)]
    visits += [("ab"[n % 2], "p", 2 + n) for n in range(160)]  # training
    visits += [("late user", "p", 200 + n) for n in range(10)] + [("a", "late place", 210 + n) for n in range(10)]
    test = [
        ("a", "p", hour) for hour in (230, 260, 300, 324, 325, 401)
    ]  # the end of one begun before; alone; three; alone
    test += [("b", "p", 402), ("b", "late place", 403)] + [("late user", "p", 410 + n) for n in range(12)]
    rows = [(user, place, 1_700_000_000 + 3600 * hour, 40.0, -74.0) for user, place, hour in visits + test]
    checkins = nextstop.read_checkins(pd.DataFrame(rows, columns=["user_id", "poi_id", "timestamp", "lat", "lon"]))
    task = task_for("trajectory", checkins)
    assert (len(task.stream), task.trained_on) == (200, 160)
    assert ((task.stream.times_s[task.scored] - 1_700_000_000) / 3600).tolist() == [230, 325]


@pytest.mark.parametrize(("protocol", "retrained"), [("stream", True), ("trajectory", False)])
def test_a_baseline_is_asked_before_it_is_told_and_retrained_unless_frozen(city, tmp_path, protocol, retrained):
    calls = []

    class Spy(Popular):
        uses_time = True

        def learn(self, checkin):
            calls.append(("learn", checkin.user_id, checkin.time_s))

        def retrain(self):
            calls.append(("retrain",))

        def rank(self, user_id, time_s):
            calls.append(("rank", user_id, time_s))
            return []

    task = task_for(protocol, city)
    names = compare(task, [Method("spy", quick_config(), Spy)], 1, in_process, {}, tmp_path)["methods"]
    assert list(names) == ["spy", "spy-no-time"][: 1 if retrained else 2]
    assert (("retrain",) in calls) == retrained
    ranks = [i for i, call in enumerate(calls) if call[0] == "rank"]
    told_the_time = [calls[i][1:] == calls[i + 1][1:] for i in ranks]
    assert told_the_time == [True] * task.scored.sum() + [False] * task.scored.sum() * (not retrained)


def test_frozen_weights_never_see_the_test_part_and_the_time_helps(city, tmp_path):
    task, seen = task_for("trajectory", city), []

    def train(checkins, *arguments):
        seen.append(len(checkins))
        return in_process(checkins, *arguments)

    methods = compare(task, [Method("ours", quick_config())], 1, train, {}, tmp_path)["methods"]
    assert seen == [task.trained_on] * 2
    assert methods["ours"]["acc@1"] > methods["ours-no-time"]["acc@1"] > 0.1


def test_without_the_querys_time_a_prediction_does_not_depend_on_it(city):
    table = city[:600].table
    times = table["timestamp"].to_pandas()
    times[599] += pd.Timedelta(hours=7)
    later = replace(city, table=table.set_column(2, table.field(2), [times]))
    for query_time in True, False:
        a, b = (
            experience_of(Agent.untrained(quick_config(query_time=query_time)), each) for each in (city[:600], later)
        )
        assert np.array_equal(a.observations.features, b.observations.features) != query_time


def test_several_seeds_give_a_mean_and_a_spread_and_the_report_shows_both(city, tmp_path):
    task, name = task_for("stream", city[:600]), "<b>ours</b>"

    def mrr(seeds, first):
        methods = [Method(name, quick_config(seed=first)), Method("popular", quick_config(), Popular)]
        return compare(task, methods, seeds, in_process, {}, tmp_path)

    each, metrics = [mrr(1, seed)["methods"][name]["mrr@20"] for seed in (4, 5)], mrr(2, 4)
    ours = metrics["methods"][name]
    assert (ours["mrr@20"], ours["mrr@20_std"]) == pytest.approx((statistics.mean(each), statistics.stdev(each)))
    assert metrics["methods"]["popular"]["seeds"] == 1
    write_comparison(tmp_path, task, metrics)
    page = (tmp_path / "report.html").read_text().partition("<body>")[2]
    assert f"±&nbsp;{ours['mrr@20_std']:.3f}" in page
    assert "<b>" not in page
