"""`nextstop compare`: presets and baselines side by side."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from nextstop.folders import COMPARISON_FILES, check_free
from nextstop_cli import display, options, reading


def compare(
    data: reading.Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.", show_default=False)],
    protocol: Annotated[str, typer.Option(metavar="stream|paper|trajectory", help="What to score.")] = "stream",
    methods: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="Presets, baselines or my.module:Class.", show_default="nextstop, all baselines"
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", min=1, help="Runs of each method, from --seed on.")] = 1,
    word_vectors: options.WordVectors = None,
    address: options.Address = None,
    force: options.Force = False,
    config_file: options.ConfigFile = None,
    assignments: options.Assignments = None,
    seed: options.Seed = None,
    places: reading.Places = None,
    timezone: reading.Timezone = None,
    date_order: reading.DateOrder = None,
    columns: reading.Columns = None,
) -> None:
    """Score several methods on the same check-ins, and write a report."""
    check_free(out, COMPARISON_FILES, force)
    checkins = reading.read(data, places, timezone, date_order, columns)

    import nextstop_rllib
    from nextstop.evaluation.methods import methods_named
    from nextstop.evaluation.protocols import task_for

    sys.path.append(str(Path.cwd()))  # for a user's own model; last, so that no file here hides a library
    names = [name.strip() for name in methods.split(",")] if methods else None
    chosen = methods_named(names, lambda preset: options.config_from(preset, config_file, assignments, seed=seed))
    task = task_for(protocol, checkins, chosen[0].config.holdout)
    print(task.description, file=sys.stderr)
    metrics = nextstop_rllib.compare(
        task,
        chosen,
        out,
        seeds=seeds,
        word_vectors=word_vectors,
        address=address,
        force=force,
        announce=lambda run: print(f"Running {display.printable(run)}", file=sys.stderr),
    )
    display.show_comparison(metrics, task.headline)
    print(f"The report is {out / 'report.html'}.")
