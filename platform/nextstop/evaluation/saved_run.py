"""Evaluating a saved model on the check-ins that came after it."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from nextstop.checkins.stream import Checkins
from nextstop.errors import NextstopError
from nextstop.evaluation.metrics import Metrics
from nextstop.evaluation.protocols.stream import StreamProtocol
from nextstop.graph import snapshot
from nextstop.learning import Agent
from nextstop.numerics.determinism import one_thread
from nextstop.policy import read_word_vectors
from nextstop.storage import read_model


def evaluate(
    run: str | Path,
    checkins: Checkins,
    *,
    word_vectors: str | Path | None = None,
    progress: Callable[[int], object] = lambda position: None,
) -> Metrics:
    """Predict, then learn in memory, the check-ins later than the run's last. The run is left unchanged."""
    if checkins.findings.stand_in_calendar:
        raise NextstopError("These check-ins have no real dates, so none can be called later. Give dated check-ins.")
    model = read_model(run)
    graph = snapshot.restore(model.snapshot.graph, model.config.graph, model.config.privacy)
    done = int(checkins.times_s.searchsorted(graph.time_s, side="right"))
    if done == len(checkins):
        last = datetime.fromtimestamp(graph.time_s, UTC).isoformat()
        raise NextstopError(
            f"No check-in is later than the last one in {run} ({last}). Give newer check-ins. "
            "The run's figures on its own held-out part are in its metrics.json."
        )
    if word_vectors:
        categories = {*checkins.categories, *graph.categories.rows}
        model = replace(model, word_vectors=read_word_vectors(word_vectors, categories))
    later = checkins[done:]
    with one_thread(), StreamProtocol(later, 0, model.config.preset, graph, model.word_vectors) as scores:
        for block, experience in Agent.of(model).run(later, scored_from=0):
            scores.add(block, experience)
            progress(done := done + len(block))
    return scores.metrics()
