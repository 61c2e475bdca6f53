"""`nextstop evaluate`: how a run does on the check-ins that came after it."""

import json
from pathlib import Path
from typing import Annotated

import typer

from nextstop_cli import display, options, reading


def evaluate(
    run: options.Run,
    data: reading.Data,
    against: Annotated[
        Path | None,
        typer.Option(metavar="OTHER_RUN", help="Score this run too, on the same check-ins, and give the difference."),
    ] = None,
    as_json: options.Json = False,
    word_vectors: options.WordVectors = None,
    *,
    reader: reading.Reader,
) -> None:
    """Predict, then learn in memory, the check-ins later than the run's last. The run is left unchanged."""
    from nextstop.evaluation import saved_run

    checkins = reader.read(data)
    with display.progress_bar("Evaluating", len(checkins)) as progress:
        metrics = saved_run.evaluate(run, checkins, against=against, word_vectors=word_vectors, progress=progress)
    if as_json:
        print(json.dumps(metrics))
    else:
        display.show_metrics(metrics)
        if against:
            display.show_difference(metrics["difference"], run, against)
