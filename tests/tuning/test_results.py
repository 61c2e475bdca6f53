"""The winner, `trials.csv` and the report."""

import io

import pandas as pd
import pytest

from nextstop import load_config, read_checkins
from nextstop.checkins.synthetic import synthetic_city
from nextstop.evaluation import task_for
from nextstop.tuning.leaderboard import ranked, standings
from nextstop.tuning.report import StudyOutcome, write_study
from nextstop.tuning.study import load_study
from nextstop.tuning.study_file import study_names
from nextstop.tuning.trials import trials_csv

THREE_BY_TWO = {"grid": {"graph.window": [10, 20, 30]}, "seeds": 2}


def windows(study, trials):
    return [each.variant["graph.window"] for each in ranked(study, standings(study, trials))]


def test_the_mean_wins_and_never_a_lucky_seed(study_of, ended):
    study = study_of(THREE_BY_TWO)
    trials = [ended(study, number, score) for number, score in enumerate([0.9, 0.1, 0.6, 0.6, 1.0, None], 1)]
    assert windows(study, trials) == [20, 10]
    assert standings(study, trials)[0].spread("mrr@20") == pytest.approx(0.8 / 2**0.5)
    assert windows(study, trials[:3]) == [10]
    assert windows(study_of(THREE_BY_TWO | {"metric": "avg_dist_km"}), trials) == [10, 20]


def test_the_csv_keeps_exact_values_and_runs_no_formula(study_of, ended):
    study = study_of({"grid": [{"policy.hidden": [[8, 4]]}, {"policy.gamma": [1 / 3]}]})
    trials = ended(study, 1, -0.25), ended(study, 2, None, status="failed", cause='=HYPERLINK("x"),\ny')
    first, second = pd.read_csv(io.BytesIO(trials_csv(trials, study.keys, study.file.metrics))).to_dict("records")
    assert (first["policy.hidden"], first["avg_sim"], first["status"]) == ("[8, 4]", -0.25, "finished")
    assert (second["policy.gamma"], second["cause"]) == (1 / 3, '\'=HYPERLINK("x"),\ny')


def write(study, trials, city, folder):
    variants, held_out = (
        standings(study, trials),
        {"queries": 9, "methods": {"ours": dict.fromkeys(study.file.metrics, 0.5)}},
    )
    city = read_checkins(synthetic_city(users=5, days=60)) if study.file.protocol == "feedback" else city
    write_study(
        folder, StudyOutcome(study, task_for(study.file.protocol, city), variants, ranked(study, variants)[0], held_out)
    )
    return (folder / "report.html").read_text().partition("<body>")[2]


@pytest.mark.parametrize("name", study_names())
def test_each_bundled_study_reports_without_categories_and_after_a_failure(name, ended, city, tmp_path):
    study = load_study(name, samples=3)
    trials = []
    for number in range(1, study.trial_count + 1):
        scores = dict.fromkeys(study.file.metrics, number / 100) | dict.fromkeys(["prec_cat", "rec_cat", "avg_sim"])
        trials.append(ended(study, number, 0, study.variants[0] if study.file.search else None, scores=scores))
    trials[-1] = trials[-1].model_copy(update={"status": "failed", "scores": None})
    page = write(study, trials, city, tmp_path)
    assert "1 failed" in page
    assert ("avg_dist_km" if study.file.protocol == "paper" else study.file.metric) in page
    assert ("The line joins" in page) == name.startswith("geo-")
    assert "prec_cat" not in page
    assert ("scatterternary" in page.partition('"template"')[0]) == (name == "reward-weights")
    assert load_config(file=tmp_path / "best.yaml") == study.config(trials[study.repeats].variant)


def test_a_study_cannot_put_markup_in_its_report(study_of, ended, city, tmp_path):
    markup = "<img src=x>"
    study = study_of({"description": markup, "grid": {"privacy.categories": [[markup]]}})
    page = write(study, [ended(study, 1, 0.5)], city, tmp_path)
    assert "&lt;img src=x&gt;" in page
    assert "<img" not in page
    assert "\\u003cimg" not in page
