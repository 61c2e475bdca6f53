"""Several methods on one task, over several seeds."""

import functools
import re
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np

from nextstop.baselines.base import Baseline
from nextstop.checkins.records import Checkin
from nextstop.checkins.stream import Checkins
from nextstop.config import Config
from nextstop.evaluation.metrics import Metrics
from nextstop.evaluation.protocols.tasks import Task
from nextstop.evaluation.protocols.unvisited import UnvisitedScorer
from nextstop.evaluation.scorer import Scorer, graph_for_scoring
from nextstop.learning import GraphReplica, Model, RolloutBuffer
from nextstop.policy import Experience, Reward, WordVectors

OnBlock = Callable[[Checkins, Experience | None], object]
Train = Callable[[Checkins, Config, WordVectors, OnBlock], Model]  # tells `OnBlock` what it predicted as it goes


@dataclass(frozen=True)
class Method:
    name: str
    config: Config  # a preset's settings; for a baseline, the privacy rule, `query_time` and what `from_config` reads
    baseline: type[Baseline] | None = None

    def seeds(self, count: int) -> range:
        return range(
            self.config.seed, self.config.seed + (1 if self.baseline and not self.baseline.is_random else count)
        )

    def with_settings(self, **settings: object) -> "Method":
        return replace(self, config=self.config.model_copy(update=settings))


def variants(task: Task, methods: Sequence[Method]) -> Iterator[Method]:
    """Under `trajectory`, a method that reads the query's time is scored without it too."""
    for method in methods:
        yield method
        if task.protocol == "trajectory" and (method.baseline is None or method.baseline.uses_time):
            yield replace(method, name=f"{method.name}-no-time").with_settings(query_time=False)


def compare(
    task: Task,
    methods: Sequence[Method],
    seeds: int,
    train: Train,
    word_vectors: WordVectors,
    predictions: Path,
    announce: Callable[[str], object] = lambda run: None,
) -> Metrics:
    """Return each metric's mean over the seeds, with `NAME_std` beside it. The first seed's predictions are kept."""
    results, scorer_for = {}, functools.cache(functools.partial(UnvisitedScorer, task))
    for method in variants(task, methods):
        runs: list[dict[str, float | None]] = []
        for seed in method.seeds(seeds):
            announce(f"{method.name}, seed {seed}")
            path = None if runs else predictions / (re.sub(r"[^\w.-]", "_", method.name) + ".parquet")
            seeded = method.with_settings(seed=seed)
            if task.protocol == "unvisited":
                runs.append(_run_unvisited(scorer_for(method.config.privacy), seeded, path))
            else:
                runs.append(_run(task, seeded, train, word_vectors, path))
        results[method.name] = _summary(runs)
    return {"queries": task.queries, "methods": results}


def _run_unvisited(scorer: UnvisitedScorer, method: Method, path: Path | None) -> dict[str, float | None]:
    assert method.baseline, "under this protocol, `nextstop` is a baseline too"
    start = time.perf_counter()
    return scorer.score(method.baseline.from_config(method.config), path) | {"seconds": time.perf_counter() - start}


def _run(task: Task, method: Method, train: Train, words: WordVectors, path: Path | None) -> dict[str, float | None]:
    start, config, scored = time.perf_counter(), method.config, set(np.flatnonzero(task.scored).tolist())
    graph = graph_for_scoring(config, task.stream.catalogue)
    baseline = method.baseline.from_config(config) if method.baseline else None

    def rank(checkin: Checkin) -> Iterable[str]:
        asked_at = checkin if config.query_time else graph.checkins_of(checkin.user_id)[-1]
        return cast(Baseline, baseline).rank(checkin.user_id, asked_at.time_s)

    def learn(checkin: Checkin, position: int) -> None:
        if baseline and position >= task.trained_on:
            baseline.learn(checkin)
            if not task.frozen and (position + 1) % config.block == 0:
                baseline.retrain()

    policy, baselines = (None, {method.name: rank}) if baseline else (method.name, None)
    with Scorer(graph, scored, words, policy, baselines, learn) as scorer:
        scorer.write_predictions_to(path)
        if baseline:
            baseline.fit(task.stream[: task.trained_on])
            scorer.add(task.stream)
        elif task.frozen:
            _run_frozen(task, train(task.stream[: task.trained_on], config, words, scorer.add), scorer)
        else:
            train(task.stream, config, words, scorer.add)
    return scorer.sheets[method.name].metrics() | {"seconds": time.perf_counter() - start}


def _run_frozen(task: Task, model: Model, scorer: Scorer) -> None:
    replica, policy = GraphReplica(model.config, model.snapshot), model.policy()
    rollouts = RolloutBuffer(replica, Reward(model.config.reward, {}))
    for block in task.stream.blocks(model.config.block, task.trained_on):
        for position, checkin in enumerate(block, scorer.position):
            rollouts.add(checkin, is_scored=True) if task.scored[position] else replica.apply(checkin)
        scorer.add(block, rollouts.collect(policy).experience)


def _summary(runs: list[dict[str, float | None]]) -> dict[str, float | None]:
    summary: dict[str, float | None] = {"seeds": len(runs)}
    for metric in runs[0]:
        values = [value for run in runs if (value := run[metric]) is not None]
        summary[metric] = statistics.fmean(values) if values else None
        summary[f"{metric}_std"] = statistics.stdev(values) if len(values) > 1 else None
    return summary
