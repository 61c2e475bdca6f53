"""`nextstop train`: from check-ins to a run folder."""

import functools
import sys
from pathlib import Path
from typing import Annotated

import typer

from nextstop.files.result_folders import check_run_folder, checkpoints_in
from nextstop_cli import display, options, reading


def train(
    data: reading.Data,
    out: Annotated[Path, typer.Option(metavar="RUN", help="The folder to write.", show_default=False)],
    state: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Add a service's check-ins, edits and feedback, and leave out whom it has erased."
        ),
    ] = None,
    holdout: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Score this last share, then learn it.", show_default="0.2")
    ] = None,
    runners: Annotated[
        int | None, typer.Option(metavar="N", help="Processes that share the check-ins between them.", show_default="1")
    ] = None,
    learners: Annotated[
        int | None, typer.Option(metavar="N", help="Processes that share each batch between them.", show_default="1")
    ] = None,
    gpus_per_learner: Annotated[
        float | None, typer.Option(metavar="N", help="1 gives each learner a GPU.", show_default="0")
    ] = None,
    graph_gpus: Annotated[
        float | None, typer.Option(metavar="N", help="A GPU, or a share of one, for the embeddings.", show_default="0")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the last checkpoint in RUN.")] = False,
    word_vectors: options.WordVectors = None,
    address: options.Address = None,
    force: options.Force = False,
    *,
    settings: options.SettingsOptions,
    reader: reading.Reader,
) -> None:
    """Learn from check-ins, measure against the baselines, and write a run folder."""
    check_run_folder(out, resume, force)
    layout = {"runners": runners, "learners": learners, "gpus_per_learner": gpus_per_learner, "graph_gpus": graph_gpus}
    config = settings.config(holdout=holdout, **layout)
    read = functools.partial(reader.read, privacy=config.privacy)
    if state:
        from nextstop_serve.state.retraining import read_with_state

    checkins, feedback = read_with_state(read, data, state, config.privacy) if state else (read(data), [])
    if resume and not checkpoints_in(out):
        print(f"Note: there is no checkpoint in {out}, so this starts from the beginning.", file=sys.stderr)

    import nextstop_rllib

    try:
        with display.progress_bar("Training", len(checkins)) as progress:
            metrics = nextstop_rllib.train(
                checkins,
                out,
                config,
                word_vectors=word_vectors,
                feedback=feedback,
                address=address,
                resume=resume,
                force=force,
                progress=progress,
            )
    except KeyboardInterrupt:
        if checkpoints_in(out):
            print("Interrupted. To go on, run the same command with --resume.", file=sys.stderr)
        raise
    display.show_metrics(metrics)
    if feedback:
        print(f"It has also learned from the feedback on {len(feedback):,} lists.")
    print(f"The run is in {out}. Its report is {out / 'report.html'}.")
