"""A trial: the RLlib algorithm, or Geo-ALM, on check-ins that leave out the held-out part."""

import functools
import time
from collections.abc import Generator
from typing import Any, NamedTuple

from ray import tune

from nextstop.baselines.unvisited.geo_alm import GeoALM
from nextstop.checkins.stream import Checkins
from nextstop.evaluation import UnvisitedScorer
from nextstop.evaluation.metrics import Scores
from nextstop.numerics.determinism import one_thread
from nextstop.policy import WordVectors
from nextstop.tuning.study import Study
from nextstop.tuning.trials import Assignment
from nextstop.tuning.validation import Validator, feedback_metrics, scored_share, validation_task
from nextstop_rllib.build import algorithm_for, learn
from nextstop_rllib.curves import CURVES

_STEP_S = 1.0  # Tune can end a trial only between two steps, and Ctrl-C waits for that


class TrialInputs(NamedTuple):
    """All that trials are given. It travels through Ray's memory, and never into Tune's files."""

    study: Study
    streams: list[Checkins]  # by subset
    word_vectors: WordVectors
    gpus: float = 0  # for each trial's learner, or Geo-ALM

    @property
    def resources(self) -> tune.PlacementGroupFactory:
        """Return the resources of one trial, which runs in one process."""
        return tune.PlacementGroupFactory([{"CPU": 1, "GPU": self.gpus + self.study.base.graph_gpus}])


class TrialWorker(tune.Trainable):
    """Runs one trial after another.

    A result has the `seconds` and `early` scores so far, the `curve` since the result before, and at the end the
    `scores` on the validation slice.
    """

    def setup(self, config: dict[str, Any], inputs: TrialInputs) -> None:
        self._inputs = inputs
        self._results = self._run(config["assignment"])

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._results.close()
        self._results = self._run(new_config["assignment"])
        return True

    def step(self) -> dict[str, Any]:
        with one_thread():
            return next(self._results)

    def cleanup(self) -> None:
        self._results.close()

    def _run(self, assignment: Assignment) -> Generator[dict[str, Any]]:
        study, streams, word_vectors, gpus = self._inputs
        stream, config = streams[assignment.subset - 1], study.config(assignment.variant, assignment.seed)
        if study.file.protocol == "feedback":
            started, train = time.monotonic(), functools.partial(learn, in_process=True)
            config = config.model_copy(update={"gpus_per_learner": gpus})
            (scores,) = feedback_metrics(stream, config, word_vectors, train)["methods"].values()
            yield _whole_trial({name: scores[name] for name in study.file.metrics}, started)
            return
        validator = Validator(stream, config, word_vectors, study.stops_early)
        config = config.model_copy(update={"holdout": scored_share(study), "gpus_per_learner": gpus})
        with algorithm_for(stream, config, word_vectors, in_process=True) as algorithm:
            started, reported, curve = time.monotonic(), time.monotonic(), []
            for block, experience in algorithm.blocks():
                known = validator.early
                validator.add(block, experience)
                curve.append((algorithm.position, {name: algorithm.figures[name] for name in CURVES}))
                if validator.scores or validator.early != known or time.monotonic() > reported + _STEP_S:
                    reported = time.monotonic()
                    early = tuple(scores[study.file.metric] for scores in validator.early)
                    result = {"early": early, "scores": validator.scores, "seconds": reported - started}
                    yield result | {"curve": curve, "done": bool(validator.scores)}
                    curve = []


class GeoALMWorker(tune.Trainable):
    """Runs one trial of the `unvisited` protocol after another, each in a single step."""

    def setup(self, config: dict[str, Any], inputs: TrialInputs) -> None:
        self._study, streams = inputs.study, inputs.streams
        self._device = "cuda" if inputs.gpus else "cpu"
        self._scorer = functools.cache(lambda subset, rule: UnvisitedScorer(validation_task(streams[subset - 1]), rule))

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True  # Tune has replaced `self.config`

    def step(self) -> dict[str, Any]:
        assignment = self.config["assignment"]
        config = self._study.config(assignment.variant, assignment.seed)
        scorer, started = self._scorer(assignment.subset, config.privacy), time.monotonic()
        with one_thread():
            scores = scorer.score(GeoALM(config.seed, config.geo_alm, self._device))
        return _whole_trial(scores, started)


def _whole_trial(scores: Scores, started: float) -> dict[str, Any]:
    return {"early": (), "scores": scores, "curve": [(0, scores)], "seconds": time.monotonic() - started, "done": True}
