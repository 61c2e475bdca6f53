import pandas as pd
import pytest

import nextstop
from builders import checkin, experience_of, graph_of, place, quick_config
from nextstop.evaluation import StreamProtocol, first_held_out
from nextstop.evaluation.report.density_map import density_map
from nextstop.evaluation.report.pages import write_results
from nextstop.learning import Agent
from nextstop.policy import merge
from on_disk import contents


def scored(checkins, scored_from, folder, method="nextstop"):
    with StreamProtocol(checkins, scored_from, method, {}) as scores:
        scores.write_predictions_to(folder / "predictions.parquet")
        for block, experience in Agent.untrained(quick_config()).run(checkins, scored_from):
            scores.add(block, experience)
    return scores


def stream_of(visits):
    rows = [(user, where, 1_700_000_000 + 3600 * n, 40.0, -74.0) for n, (user, where) in enumerate(visits.split())]
    return nextstop.read_checkins(pd.DataFrame(rows, columns=["user_id", "poi_id", "timestamp", "lat", "lon"]))


@pytest.mark.parametrize(("length", "holdout", "first"), [(10, 0.2, 8), (9, 0.2, 7), (10, 0.9, 1), (10, 0, 10)])
def test_the_held_out_part_starts_at_the_floor(length, holdout, first):
    assert first_held_out(length, holdout) == first


def test_metrics_can_be_recomputed_from_the_predictions(city, tmp_path):
    metrics = scored(city, 1500, tmp_path).metrics()
    rows, expected = pd.read_parquet(tmp_path / "predictions.parquet"), city.table.to_pandas()[1500:]
    for column in "user_id", "timestamp", "poi_id":
        assert rows[column].tolist() == expected[column].tolist()
    assert {len(set(places)) for places in rows["recommended"]} == {20}
    assert metrics["queries"] == len(rows)
    ours = metrics["methods"]["nextstop"]
    assert ours["acc@1"] == pytest.approx((rows["recommended"].str[0] == rows["poi_id"]).mean())
    assert ours["acc@1"] > 1.3 * max(
        metrics["methods"][name]["acc@1"] for name in ("popular", "most-visited", "markov")
    )


def test_no_method_gets_credit_for_someone_elses_private_place(tmp_path):
    methods = scored(stream_of("ax ax bx cx dx ex fx"), 4, tmp_path).metrics()["methods"]
    assert {method["acc@10"] for method in methods.values()} == {1 / 3}  # only f, after five visitors


def test_evaluate_scores_only_later_check_ins_and_leaves_the_run_alone(city, tmp_path):
    agent = Agent.untrained(quick_config())
    experience_of(agent, city[:1536])
    nextstop.Recommender(agent).save(tmp_path / "run")
    before = contents(tmp_path)
    metrics = nextstop.evaluate(tmp_path / "run", city)
    assert contents(tmp_path) == before
    unbroken = scored(city, 1536, tmp_path).metrics()
    assert metrics["queries"] == len(city) - 1536
    assert metrics["methods"]["most-visited"]["acc@1"] == unbroken["methods"]["most-visited"]["acc@1"]
    assert metrics["methods"]["nextstop"]["mrr@20"] == pytest.approx(
        unbroken["methods"]["nextstop"]["mrr@20"], abs=0.02
    )


def test_evaluate_says_when_nothing_is_later(city, saved_run):
    with pytest.raises(nextstop.NextstopError, match="No check-in is later"):
        nextstop.evaluate(saved_run, city)


def test_the_report_names_nobody_and_keeps_text_as_text(city, tmp_path):
    write_results(tmp_path, "<b>run</b>", scored(city, 1500, tmp_path, method="<b>preset</b>"), graph_of(city))
    page = (tmp_path / "report.html").read_text()
    own_part = page[page.index("<body>") :]
    assert "user-1" not in own_part
    assert "place-1" not in own_part
    assert "<b>" not in own_part
    assert "&lt;b&gt;run" in own_part
    assert own_part.count("Plotly.newPlot") == 5
    assert "<script src" not in page


def test_the_map_shows_only_cells_with_five_people_at_public_places():
    visits = [(5, place("five", 0)), (4, place("four", 5)), (9, place("flats", 10, category="Apartment"))]
    graph = graph_of(
        [checkin(str(n), where, hour) for people, where in visits for n in range(people) for hour in (1, 2)]
    )
    ((latitude, _, people),) = density_map(graph).cells.to_numpy()
    assert (latitude, people) == (pytest.approx(40, abs=0.005), 5)


def test_asked_for_new_places_a_baseline_passes_over_the_users_own(tmp_path):
    rows = [(user, f"p{n}") for user in "abc" for n in range(13)] + [("d", f"p{n}") for n in range(13)]
    table = pd.DataFrame(rows, columns=["user_id", "poi_id"]).assign(timestamp=range(10**9, 10**9 + 52), lat=40, lon=9)
    table["category"] = "Bar"
    methods = scored(nextstop.read_checkins(table), 51, tmp_path).metrics()["methods"]
    assert [values["new_only_acc@10"] for values in methods.values()] == [1, 1, 1, 1]
    assert methods["most-visited"]["first_visit_acc@10"] == 0


def test_a_policy_that_observes_few_check_ins_is_scored_on_all_that_are_held_out(city):
    config, stream = quick_config(observe_every=4), city[:300]
    scores = StreamProtocol(stream, 250, "ours", {})
    blocks = list(Agent.untrained(config).run(stream, scored_from=250))
    for block in blocks:
        scores.add(*block)
    experience = merge([rows for _, rows in blocks])
    assert experience.position.tolist() == [*range(0, 250, 4), *range(250, 300)]
    true = list(map(graph_of(stream).places.find, stream[250:].values("poi_id")))
    assert scores.metrics()["methods"]["ours"]["acc@1"] == (experience.ranking[-50:, 0] == true).mean() > 0
