"""Evaluating a saved model on the check-ins that came after it."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from nextstop.checkins.stream import Checkins
from nextstop.errors import NextstopError
from nextstop.evaluation.metrics import Metrics
from nextstop.evaluation.protocols.stream import StreamProtocol
from nextstop.evaluation.user_totals import UserTotals
from nextstop.graph import snapshot
from nextstop.graph.graph import Graph
from nextstop.learning import Agent, Model
from nextstop.numerics.determinism import one_thread
from nextstop.policy import read_word_vectors
from nextstop.storage import read_model


def evaluate(
    run: str | Path,
    checkins: Checkins,
    *,
    against: str | Path | None = None,
    word_vectors: str | Path | None = None,
    progress: Callable[[int], object] = lambda position: None,
) -> Metrics:
    """Predict, then learn in memory, the check-ins later than the run's last. The run is left unchanged.

    With `against`, both runs are scored on the check-ins later than either's last. The other is then the method
    `against`, and `difference` has each metric of `run` less the other's, with a 95% interval.
    """
    if checkins.findings.stand_in_calendar:
        raise NextstopError("These check-ins have no real dates, so none can be called later. Give dated check-ins.")
    runs = [_Run.read(each, checkins, word_vectors) for each in (run, against) if each is not None]
    latest = max(runs, key=lambda each: each.graph.time_s)
    if latest.done == len(checkins):
        last = datetime.fromtimestamp(latest.graph.time_s, UTC).isoformat()
        raise NextstopError(
            f"No check-in is later than the last one in {latest.path} ({last}). Give newer check-ins. "
            "The run's figures on its own held-out part are in its metrics.json."
        )
    results = []
    for number, (_, model, _, done) in enumerate(runs):
        later, scored_from = checkins[done:], latest.done - done  # an older run first learns what it has missed
        with one_thread(), StreamProtocol(later, scored_from, model.config.preset, model.word_vectors) as scores:
            scores.by_user = totals = UserTotals() if against is not None else None
            for block, experience in Agent.of(model).run(later, scored_from):
                scores.add(block, experience)
                progress((number * len(checkins) + (done := done + len(block))) // len(runs))
        results.append((scores.metrics(), totals))
    (metrics, ours), (others, theirs) = results[0], results[-1]
    if ours and theirs:
        (name, figures), *baselines = metrics["methods"].items()
        metrics["methods"] = {name: figures, "against": next(iter(others["methods"].values())), **dict(baselines)}
        metrics["difference"] = ours.less(theirs)
    return metrics


class _Run(NamedTuple):
    path: str | Path
    model: Model
    graph: Graph  # a copy of the model's
    done: int  # how many of the check-ins are no later than its last

    @classmethod
    def read(cls, path: str | Path, checkins: Checkins, word_vectors: str | Path | None) -> "_Run":
        model = read_model(path)
        graph = snapshot.restore(model.snapshot.graph, model.config.graph, model.config.privacy)
        if word_vectors:
            categories = {*checkins.categories, *graph.categories.rows}
            model = replace(model, word_vectors=read_word_vectors(word_vectors, categories))
        return cls(path, model, graph, int(checkins.times_s.searchsorted(graph.time_s, side="right")))
