"""The check-ins that trials get, and how a trial is scored on them."""

import hashlib
from dataclasses import replace

import numpy as np

from nextstop.baselines.feedback.counting import NoFeedback, TimesShown
from nextstop.baselines.unvisited.discoverer import MostVisitors
from nextstop.baselines.unvisited.geo_alm import GeoALM
from nextstop.checkins.stream import Checkins
from nextstop.config import Config
from nextstop.errors import NextstopError
from nextstop.evaluation import Metrics, Scorer, Task, UnvisitedScorer, first_held_out, graph_for_scoring, task_for
from nextstop.evaluation.comparison import Train
from nextstop.evaluation.metrics import Scores
from nextstop.evaluation.protocols.feedback import simulate
from nextstop.evaluation.protocols.tasks import TAP_DAYS
from nextstop.policy import Experience, WordVectors
from nextstop.tuning.study import Study

_VALIDATION_SHARE = 0.2
EARLY_QUARTERS = 1, 2  # after how many quarters of its stream a trial of a search reports
_MIN_CHECKINS = 10  # so that no stretch is empty


def study_task(study: Study, checkins: Checkins) -> Task:
    """Return a study's task, in which `trained_on` is where the held-out part begins."""
    task = task_for(study.file.protocol, checkins, study.base.holdout)
    if task.protocol != "feedback":
        return task
    first = first_held_out(len(checkins), study.base.holdout)
    if not (lists := int(task.scored[first:].sum())):
        raise NextstopError(
            f"The held-out part spans under {TAP_DAYS} days, so it has no list to score. Raise holdout."
        )
    return replace(task, trained_on=first, description=f"{task.description} The last {lists:,} lists are scored.")


def feedback_metrics(
    stream: Checkins, config: Config, words: WordVectors, train: Train, held_out_from: int | None = None
) -> Metrics:
    """Return the feedback head's metrics over all lists, or else over the held-out ones and beside the baselines'."""
    task = task_for("feedback", stream)
    model = train(stream[: task.trained_on], config.with_room_for(stream.place_count), words, lambda *_: None)
    baselines = {"no-feedback": NoFeedback, "times-shown": TimesShown} if held_out_from else {}
    methods = simulate(task, model, {config.preset: None, **baselines}, held_out_from or 0)
    return {"queries": int(task.scored[held_out_from:].sum()), "methods": methods}


def trial_streams(study: Study, task: Task) -> list[Checkins]:
    """Return what comes before the held-out part, dealt out user by user to the study's subsets."""
    table, count = task.stream.table[: task.trained_on], study.file.subsets
    users = sorted(table["user_id"].unique().to_pylist(), key=lambda user: _lot(user, study.base.seed))
    subset_of = {user: index % count for index, user in enumerate(users)}
    subsets = np.array([subset_of[user] for user in table["user_id"].to_pylist()])
    # `take` copies. A slice would keep the buffers that hold the held-out part.
    streams = [Checkins(table.take(np.flatnonzero(subsets == i)), task.stream.catalogue) for i in range(count)]
    if (fewest := min(map(len, streams))) < _MIN_CHECKINS:
        remedy = "Give more check-ins, or ask for fewer subsets." if count > 1 else "Give more check-ins."
        raise NextstopError(f"A trial would get {fewest} check-ins, and needs {_MIN_CHECKINS}. {remedy}")
    for stream in streams if task.protocol in ("unvisited", "feedback") else ():
        task_for(task.protocol, stream)  # refuses now what every trial would fail on
    return streams


def check_metric(study: Study, streams: list[Checkins], word_vectors: WordVectors) -> None:
    metric = study.file.metric
    has_categories = any(stream.categories for stream in streams)
    if metric in ("prec_cat", "rec_cat", "avg_sim") and not has_categories:
        raise NextstopError(
            f"The study's metric {metric} needs categories, and these check-ins have none. Use another."
        )
    if metric == "avg_sim" and not word_vectors:
        raise NextstopError("The study's metric avg_sim needs word vectors. Add --word-vectors, or use another.")


def validation_task(stream: Checkins) -> Task:
    """Return a trial's task under `unvisited`: to find the latest fifth of each user's places."""
    return task_for("unvisited", stream, 0.2)


def unvisited_metrics(task: Task, config: Config) -> Metrics:
    """Return the metrics of Geo-ALM, and of counting."""
    scorer = UnvisitedScorer(task, config.privacy)
    methods = {"geo-alm": scorer.score(GeoALM.from_config(config)), "popular": scorer.score(MostVisitors())}
    return {"queries": task.queries, "methods": methods}


def stretches(length: int, early: bool) -> list[range]:
    """Return each report's positions: the later half of what an early one has seen, then the validation slice."""
    stops = [length * quarters // 4 for quarters in EARLY_QUARTERS if early]
    return [*(range(stop // 2, stop) for stop in stops), range(first_held_out(length, _VALIDATION_SHARE), length)]


def scored_share(study: Study) -> float:
    """Return the share at the end of a trial's stream that is scored. Asking for new places there costs time."""
    is_needed_early = study.stops_early and study.file.metric == "new_only_acc@10"
    return 1 - EARLY_QUARTERS[0] / 8 if is_needed_early else _VALIDATION_SHARE


class Validator:
    """Scores a trial's predictions by the `stream` protocol, each stretch on its own."""

    def __init__(self, stream: Checkins, config: Config, word_vectors: WordVectors, early: bool) -> None:
        self.early: tuple[Scores, ...] = ()  # of the early stretches that have ended
        self.scores: Scores | None = None  # of the validation slice, once the stream has ended
        self._stretches = stretches(len(stream), early)
        self._scorer = Scorer(graph_for_scoring(config, stream.catalogue), self._stretches[0], word_vectors, "trial")

    def add(self, block: Checkins, experience: Experience | None) -> None:
        """Take the next check-ins and the policy's rows for those that it observed."""
        scorer = self._scorer
        while len(block):
            room = self._stretches[0].stop - scorer.position
            scorer.add(block[:room], experience)
            block = block[room:]
            if scorer.position == self._stretches[0].stop:
                del self._stretches[0]
                if self._stretches:
                    self.early, scorer.scored = (*self.early, scorer.sheets["trial"].metrics()), self._stretches[0]
                    scorer.clear()
                else:
                    self.scores = scorer.sheets["trial"].metrics()


def _lot(user_id: str, seed: int) -> bytes:
    return hashlib.sha256(f"{seed} {user_id}".encode()).digest()
