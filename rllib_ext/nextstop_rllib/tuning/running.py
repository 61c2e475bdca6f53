"""From a study and check-ins to a folder of results."""

import json
from collections.abc import Callable
from pathlib import Path

from nextstop.checkins.findings import list_any_rejected
from nextstop.checkins.stream import Checkins
from nextstop.cluster.capacity import Demand, cpus_each, session_for
from nextstop.config import Config
from nextstop.errors import NextstopError
from nextstop.evaluation import Metrics, StreamProtocol, Task
from nextstop.files.atomic import staged
from nextstop.files.result_folders import REJECTED, STUDY_RESULTS
from nextstop.numerics.determinism import one_thread
from nextstop.policy import WordVectors, read_word_vectors, words_of
from nextstop.tuning.journal import Journal, open_journal
from nextstop.tuning.leaderboard import Standing, ranked, standings
from nextstop.tuning.report import StudyOutcome, write_study
from nextstop.tuning.study import Study, load_study
from nextstop.tuning.trials import Trial, described
from nextstop.tuning.validation import check_metric, feedback_metrics, study_task, trial_streams, unvisited_metrics
from nextstop_rllib.build import learn


def tune(
    study: Study | str | Path,
    checkins: Checkins,
    out: str | Path,
    *,
    word_vectors: str | Path | None = None,
    address: str | None = None,
    gpus_per_trial: float = 0,
    resume: bool = False,
    force: bool = False,
    announce: Callable[[str], object] = lambda news: None,
) -> StudyOutcome:
    """Run a study's trials, score the winner on the held-out part, and write the folder `out`.

    `study` is a bundled study's name, a YAML file, or what `load_study` makes of one. `announce` is told the progress.
    """
    study, out = study if isinstance(study, Study) else load_study(study), Path(out)
    if not 0 <= gpus_per_trial <= 1:
        raise NextstopError(f"--gpus-per-trial must be from 0 to 1, not {gpus_per_trial:g}: a trial has one learner.")
    task = study_task(study, checkins)
    words = read_word_vectors(word_vectors, task.stream.categories) if word_vectors else {}
    streams = trial_streams(study, task)
    seen = {word for stream in streams for category in stream.categories for word in words_of(category)}
    trial_words = {word: vector for word, vector in words.items() if word in seen}
    check_metric(study, streams, trial_words)
    with open_journal(out, study, task.stream, words, resume, force) as journal:
        announce(f"{len(journal.missing)} of {study.trial_count} trials to run, on {task.trained_on:,} check-ins.")
        if not journal.missing and all((out / name).exists() for name in STUDY_RESULTS):
            return StudyOutcome(study, task, *_judged(study, journal), json.loads((out / "metrics.json").read_bytes()))
        # The winner's run comes last, and must not be the first to be refused.
        trial = Demand(
            [gpus_per_trial + study.base.graph_gpus], "Lower --gpus-per-trial or graph_gpus", cpu_shares=(1,)
        )
        with session_for(trial, address, out / "ray.log", all_cores=True):
            cpus_each(Demand.of_training(study.base))
            journal.begin()
            if journal.missing:
                # Slow to import, so only once the input has passed.
                from nextstop_rllib.tuning.experiment import run_trials
                from nextstop_rllib.tuning.trainable import TrialInputs

                inputs = TrialInputs(study, streams, trial_words, gpus_per_trial)
                run_trials(inputs, journal, out, lambda trial: announce(_news(study, trial)))
            variants, winner = _judged(study, journal)
            announce(f"Scoring the winner on the held-out part. {task.description}")
            outcome = StudyOutcome(study, task, variants, winner, _held_out(task, study.config(winner.variant), words))
        with staged(out, (REJECTED, *STUDY_RESULTS)) as stage:
            list_any_rejected(checkins.findings, stage)
            write_study(stage, outcome)
        return outcome


def _judged(study: Study, journal: Journal) -> tuple[list[Standing], Standing]:
    variants = standings(study, journal.trials.values())
    if leaders := ranked(study, variants):
        return variants, leaders[0]
    causes = (trial.cause for trial in journal.trials.values() if trial.cause)
    cause = next(causes, f"No trial has a value of {study.file.metric}.")
    raise NextstopError(f"The study has no winner, as no variant finished with a score. See trials.csv. {cause}")


def _held_out(task: Task, config: Config, words: WordVectors) -> Metrics:
    if task.protocol == "unvisited":
        with one_thread():
            return unvisited_metrics(task, config)
    if task.protocol == "feedback":
        with one_thread():
            return feedback_metrics(task.stream, config, words, learn, task.trained_on)
    with one_thread(), StreamProtocol(task.stream, task.trained_on, config.preset, words) as scores:
        learn(task.stream, config, words, scores.add)
    return scores.metrics()


def _news(study: Study, trial: Trial) -> str:
    score = trial.score(study.file.metric)
    result = trial.cause or ("" if score is None else f"{study.file.metric} {score:.4f}")
    variant = "" if study.file.search else described(trial.variant)
    head = f"Trial {trial.number} of {study.trial_count} {trial.status} after {trial.seconds:.0f} s"
    return "; ".join(filter(None, [head, variant, result]))
