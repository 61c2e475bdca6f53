"""A trial: the RLlib algorithm, or Geo-ALM, on check-ins that leave out the held-out part."""

import functools
import time
import uuid
from collections.abc import Generator
from typing import Any, NamedTuple

from ray import tune

from nextstop.baselines.geo_alm import GeoALM
from nextstop.checkins.stream import Checkins
from nextstop.cluster.graph_actor import start_graph_actor
from nextstop.evaluation.unvisited import UnvisitedJudge
from nextstop.policy.similarity import WordVectors
from nextstop.repeatable import one_thread
from nextstop.tuning.study import Study
from nextstop.tuning.trials import Assignment
from nextstop.tuning.validation import Validator, scored_share, validation_task
from nextstop_rllib.learning import algorithm_for

_CPUS = 0.5  # of a trial's process, and of its graph actor: they take turns
_STEP_S = 1.0  # Tune can end a trial only between two steps, and Ctrl-C waits for that


class Material(NamedTuple):
    """All that trials are given. It travels through Ray's memory, and never into Tune's files."""

    study: Study
    streams: list[Checkins]  # by subset
    word_vectors: WordVectors
    gpus: float = 0  # for each trial's learner, or Geo-ALM

    @property
    def resources(self) -> tune.PlacementGroupFactory:
        """Of one trial: its own process, and its graph actor's."""
        if self.study.file.protocol == "unvisited":
            return tune.PlacementGroupFactory([{"CPU": 2 * _CPUS, "GPU": self.gpus}])
        bundles = [{"CPU": _CPUS, "GPU": self.gpus}, {"CPU": _CPUS, "GPU": self.study.base.graph_gpus}]
        return tune.PlacementGroupFactory(bundles, strategy="STRICT_PACK")


class TrialWorker(tune.Trainable):
    """Runs one trial after another, and hands its graph actor on, emptied, from each to the next.

    A result has the `seconds` and `early` scores so far, and at the end the `scores` on the validation slice.
    """

    def setup(self, config: dict[str, Any], material: Material) -> None:
        self._material, self._name = material, f"graph-{uuid.uuid4().hex}"
        self._graph_actor = start_graph_actor(self._name, _CPUS, material.study.base.graph_gpus)  # it ends with us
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
        study, streams, word_vectors, gpus = self._material
        stream, config = streams[assignment.subset - 1], study.config(assignment.variant, assignment.seed)
        validator = Validator(stream, config, word_vectors, study.stops_early)
        config = config.model_copy(update={"holdout": scored_share(study), "gpus_per_learner": gpus})
        with algorithm_for(stream, config, word_vectors, graph_actor=self._name) as algorithm:
            started = reported = time.monotonic()
            for block, experience in algorithm.run():
                known = validator.early
                validator.add(block, experience)
                if validator.scores or validator.early != known or time.monotonic() > reported + _STEP_S:
                    reported = time.monotonic()
                    early = tuple(scores[study.file.metric] for scores in validator.early)
                    result = {"early": early, "scores": validator.scores, "seconds": reported - started}
                    yield result | {"done": bool(validator.scores)}


class GeoALMWorker(tune.Trainable):
    """Runs one trial of the `unvisited` protocol after another, each in a single step."""

    def setup(self, config: dict[str, Any], material: Material) -> None:
        self._study, streams = material.study, material.streams
        self._device = "cuda" if material.gpus else "cpu"
        self._judge = functools.cache(lambda subset, rule: UnvisitedJudge(validation_task(streams[subset - 1]), rule))

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True  # Tune has replaced `self.config`

    def step(self) -> dict[str, Any]:
        assignment = self.config["assignment"]
        config = self._study.config(assignment.variant, assignment.seed)
        judge, started = self._judge(assignment.subset, config.privacy), time.monotonic()
        with one_thread():
            scores = judge.score(GeoALM(config.seed, config.geo_alm, self._device))
        return {"early": (), "scores": scores, "seconds": time.monotonic() - started, "done": True}
