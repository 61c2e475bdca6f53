"""`nextstop export`: the live check-ins as a file to train on, or the feedback."""

from pathlib import Path
from typing import Annotated

import typer

from nextstop_cli import options


def export(
    state: options.State,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .parquet, .csv or .csv.gz file.", show_default=False)],
    feedback: Annotated[
        bool, typer.Option("--feedback", help="Write what became of each suggested place, in place of check-ins.")
    ] = False,
    force: options.Force = False,
) -> None:
    """Write the live check-ins, without those of erased users, for `train`. The server may be running."""
    from nextstop_serve.state import exporting

    if feedback:
        print(f"Rows of feedback written to {out}: {exporting.export_feedback(state, out, force):,}.")
    else:
        print(f"Check-ins written to {out}: {exporting.export(state, out, force):,}.")
