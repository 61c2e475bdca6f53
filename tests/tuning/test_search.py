"""Optuna and ASHA over a journal, with made-up scores and no cluster."""

import statistics
from types import SimpleNamespace

import pytest

from nextstop.tuning.journal import Journal
from nextstop_rllib.tuning.searching import StudySearcher
from nextstop_rllib.tuning.stopping import JournalASHA, lags

SEARCH = {
    "search": {
        "policy.td_weight": {"low": 2, "high": 10},  # the first trial's 1 lies outside
        "graph.window": {"low": 10, "high": 1000, "log": True},
        "policy.hidden": [[8], [64, 32]],
    },
    "samples": 30,
    "parallel": 2,
}


@pytest.fixture
def run(ended, tmp_path):
    def variants(study, at_once, resume_after=None):
        """The newest running trial always ends first. A `td_weight` of 3 is best."""
        journal, running = Journal(tmp_path, study, {}, []), []
        searcher = StudySearcher(study, journal)
        while journal.missing:
            while len(running) < min(at_once, len(journal.missing)) and (config := searcher.suggest("any")):
                running.append(config["assignment"])
            assert len(running) <= study.parallel
            trial = running.pop()
            score = None if trial.number == 5 else abs(trial.variant["policy.td_weight"] - 3)
            journal.trials[trial.number] = ended(study, trial.number, score, trial.variant, early=(0.1,))
            if len(journal.trials) == resume_after:
                searcher, running = StudySearcher(study, journal), []
        return [journal.trials[number].variant for number in sorted(journal.trials)]

    return variants


def test_the_search_closes_in_whatever_the_timing_and_the_interruptions(run, study_of):
    study = study_of(SEARCH | {"metric": "avg_dist_km"})
    variants = run(study, at_once=1)
    assert variants == run(study, at_once=8, resume_after=9)
    assert variants[0] == {"policy.td_weight": 1.0, "graph.window": 200, "policy.hidden": [64, 32]}
    weights = [variant["policy.td_weight"] for variant in variants]
    assert len(set(weights)) == 30
    assert statistics.median(abs(weight - 3) for weight in weights[15:]) < 1.2  # by chance, 3
    assert {type(variant["graph.window"]) for variant in variants} == {int}


def test_asha_stops_the_worse_half_at_each_rung(study_of):
    study, rivals = study_of(SEARCH), [(0.1,), (0.3, 0.5), (0.2, 0.7), ()]
    verdicts = {(): False, (None,): False, (0.19,): True, (0.21,): False, (0.21, 0.59): True, (0.21, 0.61): False}
    assert {early: lags(study, early, rivals) for early in verdicts} == verdicts
    assert not lags(study, (0.0,), [])
    assert lags(study_of(SEARCH | {"metric": "avg_dist_km"}), (0.21,), rivals)


def test_a_trial_is_held_only_against_those_that_could_not_run_beside_it(study_of, ended, tmp_path):
    study = study_of(SEARCH)
    asha = JournalASHA(study, Journal(tmp_path, study, {}, [ended(study, 1, 0.5, early=(0.9, 0.9))]))
    trials = [SimpleNamespace(config={"assignment": study.assignment(number, {})}) for number in (2, 3)]
    assert [asha.on_trial_result(None, trial, {"early": (0.1,)}) for trial in trials] == ["CONTINUE", "STOP"]


def test_only_a_search_is_stopped_early(study_of):
    studies = SEARCH, SEARCH | {"early_stopping": False}, {"grid": {"block": [1, 2]}}
    assert [study_of(each).stops_early for each in studies] == [True, False, False]
