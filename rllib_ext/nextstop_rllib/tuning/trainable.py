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
from nextstop.policy.policy import one_thread
from nextstop.policy.similarity import WordVectors
from nextstop.tuning.study import Study
from nextstop.tuning.trials import Assignment
from nextstop.tuning.validation import Validator, scored_share, validation_task

_CPUS = 0.5  # of a trial's process, and of its graph actor: they take turns
_STEP_S = 1.0  # Tune can end a trial only between two steps, and Ctrl-C waits for that


class Material(NamedTuple):
    """All that trials are given. It travels through Ray's memory, and never into Tune's files."""

    study: Study
    streams: list[Checkins]  # by subset
    word_vectors: WordVectors


class TrialWorker(tune.Trainable):
    """Runs one trial after another, and hands its graph actor on, emptied, from each to the next.

    A result has the `seconds` and `early` scores so far, and at the end the `scores` on the validation slice.
    """

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        return tune.PlacementGroupFactory([{"CPU": _CPUS}, {"CPU": _CPUS}], strategy="STRICT_PACK")

    def setup(self, config: dict[str, Any], material: Material) -> None:
        self._material, self._name = material, f"graph-{uuid.uuid4().hex}"
        self._graph_actor = start_graph_actor(self._name, _CPUS)  # which ends when this process does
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
        from nextstop_rllib.compact import build_compact  # slow to import, and Tune itself needs no RLlib

        study, streams, word_vectors = self._material
        stream, config = streams[assignment.subset - 1], study.config(assignment.variant, assignment.seed)
        validator = Validator(stream, config, word_vectors, study.stops_early)
        algorithm = build_compact(
            stream, config.model_copy(update={"holdout": scored_share(study)}), word_vectors, self._name
        )
        started = reported = time.monotonic()
        try:
            while not validator.scores:
                start, known = algorithm.position, validator.early
                algorithm.step()  # `train` would add a deep copy of the config for every block
                validator.add(stream[start : algorithm.position], algorithm.experience)
                if validator.scores or validator.early != known or time.monotonic() > reported + _STEP_S:
                    reported = time.monotonic()
                    early = tuple(scores[study.file.metric] for scores in validator.early)
                    result = {"early": early, "scores": validator.scores, "seconds": reported - started}
                    yield result | {"done": bool(validator.scores)}
        finally:
            algorithm.stop()


class GeoALMWorker(tune.Trainable):
    """Runs one trial of the `unvisited` protocol after another, each in a single step."""

    def setup(self, config: dict[str, Any], material: Material) -> None:
        self._study, streams = material.study, material.streams
        self._judge = functools.cache(lambda subset, rule: UnvisitedJudge(validation_task(streams[subset - 1]), rule))

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True  # Tune has replaced `self.config`

    def step(self) -> dict[str, Any]:
        assignment = self.config["assignment"]
        config = self._study.config(assignment.variant, assignment.seed)
        judge, started = self._judge(assignment.subset, config.privacy), time.monotonic()
        with one_thread():
            scores = judge.score(GeoALM.from_config(config))
        return {"early": (), "scores": scores, "seconds": time.monotonic() - started, "done": True}
