"""`nextstop train`: from check-ins to a run folder."""

from pathlib import Path
from typing import Annotated

import typer

from nextstop.folders import RUN_FILES, check_free
from nextstop_cli import display, options, reading


def train(
    data: reading.Data,
    out: Annotated[Path, typer.Option(metavar="RUN", help="The folder to write.", show_default=False)],
    holdout: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Score this last share, then learn it.", show_default="0.2")
    ] = None,
    runners: Annotated[
        int | None, typer.Option(metavar="N", help="Processes that share the users between them.", show_default="1")
    ] = None,
    word_vectors: options.WordVectors = None,
    address: options.Address = None,
    force: options.Force = False,
    preset: options.Preset = None,
    config_file: options.ConfigFile = None,
    assignments: options.Assignments = None,
    seed: options.Seed = None,
    places: reading.Places = None,
    timezone: reading.Timezone = None,
    date_order: reading.DateOrder = None,
    columns: reading.Columns = None,
) -> None:
    """Learn from check-ins, measure against the baselines, and write a run folder."""
    check_free(out, RUN_FILES, force)
    config = options.config_from(preset, config_file, assignments, seed=seed, holdout=holdout, runners=runners)
    checkins = reading.read(data, places, timezone, date_order, columns)

    import nextstop_rllib

    with display.progress_bar("Training", len(checkins)) as progress:
        metrics = nextstop_rllib.train(
            checkins, out, config, word_vectors=word_vectors, address=address, force=force, progress=progress
        )
    display.show_metrics(metrics)
    print(f"The run is in {out}. Its report is {out / 'report.html'}.")
