"""`nextstop backup`: a copy of the live state."""

from pathlib import Path
from typing import Annotated

import typer

from nextstop_cli import options


def backup(
    state: options.State,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.", show_default=False)],
) -> None:
    """Copy the live state into a folder that `serve --state` takes. The server may be running."""
    from nextstop_serve import exporting

    print(f"The backup is in {out}. Live check-ins: {exporting.back_up(state, out):,}.")
