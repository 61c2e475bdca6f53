"""Several methods on one task, over several seeds."""

import functools
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np

from nextstop.baselines.base import Baseline
from nextstop.baselines.feedback.counting import NoFeedback
from nextstop.checkins.records import Checkin
from nextstop.checkins.stream import Checkins
from nextstop.config import Config
from nextstop.evaluation.metrics import Metrics, Scores
from nextstop.evaluation.protocols.feedback import simulate
from nextstop.evaluation.protocols.position import answers_of, rankers
from nextstop.evaluation.protocols.tasks import Task
from nextstop.evaluation.protocols.unvisited import UnvisitedScorer
from nextstop.evaluation.scorer import Ranker, Scorer, graph_for_scoring
from nextstop.learning import Agent, GraphReplica, Model, RolloutBuffer
from nextstop.policy import Experience, Reward, WordVectors

_NOISE_SEED = 0  # of simulated positions, the same for every method and seed
OnBlock = Callable[[Checkins, Experience | None], object]
Train = Callable[[Checkins, Config, WordVectors, OnBlock], Model]  # tells `OnBlock` what it predicted as it goes


@dataclass(frozen=True)
class Method:
    name: str
    config: Config  # a preset's settings; for a baseline, the privacy rule, `query_time` and what `from_config` reads
    baseline: type[Baseline] | None = None
    reranker: type[NoFeedback] | None = None  # under `feedback`, a baseline on top of the preset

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
    if task.protocol == "feedback":
        return _compare_rerankers(task, methods, seeds, train, word_vectors, announce)
    results, scorer_for = dict[str, Scores](), functools.cache(functools.partial(UnvisitedScorer, task))
    for method in variants(task, methods):
        runs = defaultdict[str, list[Scores]](list)
        for seed in method.seeds(seeds):
            announce(f"{method.name}, seed {seed}")
            path = None if runs else predictions / (re.sub(r"[^\w.-]", "_", method.name) + ".parquet")
            seeded, start = method.with_settings(seed=seed), time.perf_counter()
            if task.protocol == "unvisited":
                assert method.baseline, "under this protocol, `nextstop` is a baseline too"
                scorer = scorer_for(method.config.privacy)
                start = time.perf_counter()  # the scorer is shared, so making it is no method's time
                scores = {method.name: scorer.score(method.baseline.from_config(seeded.config), path)}
            else:
                scores = _run(task, seeded, train, word_vectors, path)
            for name, metrics in scores.items():
                runs[name].append(metrics | {"seconds": time.perf_counter() - start})
        results |= {name: _summary(each) for name, each in runs.items()}
    return {"queries": task.queries, "methods": results}


def _compare_rerankers(
    task: Task,
    methods: Sequence[Method],
    seeds: int,
    train: Train,
    words: WordVectors,
    announce: Callable[[str], object],
) -> Metrics:
    """Methods with the same settings share one next-place policy, and so one pass through the stream."""
    runs: dict[str, list[Scores]] = {method.name: [] for method in methods}
    for config in dict.fromkeys(method.config for method in methods):
        together = {method.name: method.reranker for method in methods if method.config == config}
        for seed in range(config.seed, config.seed + seeds):
            announce(f"{', '.join(together)}, seed {seed}")
            seeded = config.model_copy(update={"seed": seed}).with_room_for(task.stream.place_count)
            model = train(task.stream[: task.trained_on], seeded, words, lambda *_: None)
            for name, scores in simulate(task, model, together).items():
                runs[name].append(scores)
    return {"queries": task.queries, "methods": {name: _summary(each) for name, each in runs.items()}}


def _run(task: Task, method: Method, train: Train, words: WordVectors, path: Path | None) -> dict[str, Scores]:
    config, scored = method.config, set(np.flatnonzero(task.scored).tolist())
    if task.protocol == "position" and not method.baseline:
        return _run_with_positions(task, method, train, words, path)
    graph = graph_for_scoring(config, task.stream.catalogue)
    baseline = method.baseline.from_config(config) if method.baseline else None

    def rank(checkin: Checkin) -> Iterable[str]:
        asked_at = checkin if config.query_time else [checkin, *graph.checkins_of(checkin.user_id)][-1]
        return cast(Baseline, baseline).rank(checkin.user_id, asked_at.time_s)

    def learn(checkin: Checkin, position: int) -> None:
        if baseline and position >= task.trained_on:
            baseline.learn(checkin)
            if not task.frozen and (position + 1) % config.block == 0:
                baseline.retrain()

    policy, baselines = (None, dict[str, Ranker]({method.name: rank})) if baseline else (method.name, {})
    if task.protocol == "position" and baseline and type(baseline).rank_near is not Baseline.rank_near:
        baselines = rankers(
            method.name, lambda at, *near: baseline.rank_near(at.user_id, at.time_s, *near), _NOISE_SEED
        )
    with Scorer(graph, scored, words, policy, baselines, learn) as scorer:
        scorer.write_predictions_to(path)
        if baseline:
            baseline.fit(task.stream[: task.trained_on])
            scorer.add(task.stream)
        elif task.frozen:
            _run_frozen(task, train(task.stream[: task.trained_on], config, words, scorer.add), scorer)
        else:
            train(task.stream, config, words, scorer.add)
    return {name: sheet.metrics() for name, sheet in scorer.sheets.items()}


def _run_with_positions(
    task: Task, method: Method, train: Train, words: WordVectors, path: Path | None
) -> dict[str, Scores]:
    """The trained model is asked as an app would ask it, and goes on learning as it would in one."""
    agent = Agent.of(train(task.stream[: task.trained_on], method.config, words, lambda *_: None))

    def learn(checkin: Checkin, position: int) -> None:
        if position >= task.trained_on and agent.observe(checkin) and agent.is_due:
            agent.learn()

    graph, scored = graph_for_scoring(method.config, task.stream.catalogue), range(task.trained_on, len(task.stream))
    asked = rankers(method.name, functools.partial(answers_of, agent), _NOISE_SEED)
    with Scorer(graph, scored, words, None, asked, learn) as scorer:
        scorer.write_predictions_to(path)
        scorer.add(task.stream)
    # Its lists were not asked for new places only, and are too short to be read as if they were.
    return {name: sheet.metrics() | {"new_only_acc@10": None} for name, sheet in scorer.sheets.items()}


def _run_frozen(task: Task, model: Model, scorer: Scorer) -> None:
    config = model.config.model_copy(update={"observe_every": len(task.stream) + 1})  # so only the scored ones
    rollouts = RolloutBuffer(GraphReplica(config, model.snapshot), Reward(config.reward, {}), model.policy())
    for block in task.stream.blocks(model.config.block, task.trained_on):
        rollouts.add_all(block, task.scored[scorer.position :][: len(block)])
        scorer.add(block, rollouts.collect().experience)


def _summary(runs: list[Scores]) -> Scores:
    summary: Scores = {"seeds": len(runs)}
    for metric in runs[0]:
        values = [value for run in runs if (value := run[metric]) is not None]
        summary[metric] = statistics.fmean(values) if values else None
        summary[f"{metric}_std"] = statistics.stdev(values) if len(values) > 1 else None
    return summary
