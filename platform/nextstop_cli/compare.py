"""`nextstop compare`: presets and baselines side by side."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from nextstop.files.result_folders import COMPARISON_FILES, check_free
from nextstop_cli import display, options, reading


def compare(
    data: reading.Data,
    out: options.Out,
    protocol: Annotated[
        str,
        typer.Option(metavar="NAME", help="What to score: stream, paper, trajectory, position, feedback or unvisited."),
    ] = "stream",
    methods: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="Presets, baselines, my.module:Class, or all that fit the protocol: all.",
            show_default="the preset, and the protocol's baselines",
        ),
    ] = None,
    test: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="For trajectory and unvisited: the check-ins to score. If repeated, the earlier ones are history.",
            show_default="a part of DATA",
        ),
    ] = None,
    seeds: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Runs of each method, from --seed on.", show_default="1; unvisited: 5"),
    ] = None,
    word_vectors: options.WordVectors = None,
    address: options.Address = None,
    force: options.Force = False,
    *,
    settings: options.SettingsOptions,
    reader: reading.Reader,
) -> None:
    """Score several methods on the same check-ins, and write a report."""
    check_free(out, COMPARISON_FILES, force)

    from nextstop.checkins.reader import read_splits
    from nextstop.evaluation import task_for
    from nextstop.evaluation.methods import methods_named
    from nextstop.evaluation.protocols.tasks import check_protocol, published_task

    check_protocol(protocol, has_test=bool(test))
    sys.path.append(str(Path.cwd()))  # for a user's own model; last, so that no file here hides a library
    names = [name.strip() for name in methods.split(",")] if methods else None
    chosen = methods_named(names, protocol, lambda name: replace(settings, preset=name).config(), settings.preset)
    config, test = chosen[0].config, test or []
    if test and protocol == "trajectory":
        task = published_task(read_splits(data, test, reader.places, config.privacy, **reader.options))
        reading.tell(task.stream.findings)
    else:
        checkins = reader.read(data + test[:-1], config.privacy)
        task = task_for(protocol, checkins, config.holdout, reader.read(test[-1:], config.privacy) if test else None)
    print(task.description, file=sys.stderr)

    import nextstop_rllib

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
