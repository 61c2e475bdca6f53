"""`nextstop evaluate`: how a run does on the check-ins that came after it."""

import json

from nextstop_cli import display, options, reading


def evaluate(
    run: options.Run,
    data: reading.Data,
    as_json: options.Json = False,
    word_vectors: options.WordVectors = None,
    *,
    reader: reading.Reader,
) -> None:
    """Predict, then learn in memory, the check-ins later than the run's last. The run is left unchanged."""
    from nextstop.evaluation import saved_run

    checkins = reader.read(data)
    with display.progress_bar("Evaluating", len(checkins)) as progress:
        metrics = saved_run.evaluate(run, checkins, word_vectors=word_vectors, progress=progress)
    if as_json:
        print(json.dumps(metrics))
    else:
        display.show_metrics(metrics)
