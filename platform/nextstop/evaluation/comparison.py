"""Several methods on one task, over several seeds."""

import functools
import re
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nextstop.acting import act
from nextstop.baselines.base import Baseline
from nextstop.checkins.stream import Checkins
from nextstop.config import Config
from nextstop.evaluation.judge import Judge, graph_for_judging
from nextstop.evaluation.metrics import Metrics
from nextstop.evaluation.protocols import Task
from nextstop.evaluation.unvisited import UnvisitedJudge
from nextstop.feed.follower import Follower
from nextstop.model import Model
from nextstop.policy.experience import Experience
from nextstop.policy.similarity import CategorySimilarity, WordVectors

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
    """Each metric is the mean over the seeds, with `NAME_std` beside it. The first seed's predictions are kept."""
    results, judge_for = {}, functools.cache(functools.partial(UnvisitedJudge, task))
    for method in variants(task, methods):
        runs: list[dict[str, float | None]] = []
        for seed in method.seeds(seeds):
            announce(f"{method.name}, seed {seed}")
            path = None if runs else predictions / (re.sub(r"[^\w.-]", "_", method.name) + ".parquet")
            seeded = method.with_settings(seed=seed)
            if task.protocol == "unvisited":
                runs.append(_run_unvisited(judge_for(method.config.privacy), seeded, path))
            else:
                runs.append(_run(task, seeded, train, word_vectors, path))
        results[method.name] = _summary(runs)
    return {"queries": task.queries, "methods": results}


def _run_unvisited(judge: UnvisitedJudge, method: Method, path: Path | None) -> dict[str, float | None]:
    assert method.baseline, "under this protocol, `nextstop` is a baseline too"
    start = time.perf_counter()
    return judge.score(method.baseline.from_config(method.config), path) | {"seconds": time.perf_counter() - start}


def _run(task: Task, method: Method, train: Train, words: WordVectors, path: Path | None) -> dict[str, float | None]:
    start, graph = time.perf_counter(), graph_for_judging(method.config)
    for place in task.stream.catalogue:
        graph.edit(place)
    with Judge(graph, [method.name], words, path) as judge:
        if method.baseline:
            _run_baseline(task, method, method.baseline.from_config(method.config), judge)
        else:
            _run_preset(task, method, train, words, judge)
    return judge.sheets[method.name].metrics() | {"seconds": time.perf_counter() - start}


def _run_baseline(task: Task, method: Method, baseline: Baseline, judge: Judge) -> None:
    baseline.fit(task.stream[: task.trained_on])
    for position, checkin in enumerate(task.stream):
        if task.scored[position]:
            before = None if method.config.query_time else judge.graph.checkins_of(checkin.user_id)[-1]
            judge.score(checkin, {method.name: baseline.rank(checkin.user_id, (before or checkin).time_s)})
        else:
            judge.graph.add(checkin)
        if position >= task.trained_on:
            baseline.learn(checkin)
            if not task.frozen and (position + 1) % method.config.block == 0:
                baseline.retrain()


def _run_preset(task: Task, method: Method, train: Train, words: WordVectors, judge: Judge) -> None:
    def judge_block(block: Checkins, experience: Experience | None) -> None:
        for checkin in block:
            if task.scored[judge.graph.position]:
                judge.score_policy(checkin, experience)
            else:
                judge.graph.add(checkin)

    model = train(task.stream[: task.trained_on] if task.frozen else task.stream, method.config, words, judge_block)
    if task.frozen:
        follower, policy, similarity = Follower(model.config, model.snapshot), model.policy(), CategorySimilarity({})
        for position, checkin in enumerate(task.stream[task.trained_on :], task.trained_on):
            if task.scored[position]:
                sighting = follower.observe_and_apply(checkin, is_scored=True)
                judge.score_policy(checkin, act(policy, follower, [sighting] if sighting else [], similarity))
            else:
                follower.apply(checkin)
                judge.graph.add(checkin)


def _summary(runs: list[dict[str, float | None]]) -> dict[str, float | None]:
    summary: dict[str, float | None] = {"seeds": len(runs)}
    for metric in runs[0]:
        values = [value for run in runs if (value := run[metric]) is not None]
        summary[metric] = statistics.fmean(values) if values else None
        summary[f"{metric}_std"] = statistics.stdev(values) if len(values) > 1 else None
    return summary
