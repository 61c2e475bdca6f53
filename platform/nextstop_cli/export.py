"""`nextstop export`: the live check-ins, as a file to train on."""

from pathlib import Path
from typing import Annotated

import typer

from nextstop_cli import options


def export(
    state: options.State,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .parquet, .csv or .csv.gz file.", show_default=False)],
    force: options.Force = False,
) -> None:
    """Write the live check-ins, without those of erased users, for `train`. The server may be running."""
    from nextstop_serve.state import exporting

    print(f"Check-ins written to {out}: {exporting.export(state, out, force):,}.")
