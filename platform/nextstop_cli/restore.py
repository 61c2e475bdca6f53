"""`nextstop restore`: put a backup in the place of a live state."""

from pathlib import Path
from typing import Annotated

import typer

from nextstop_cli import options


def restore(
    backup: Annotated[
        Path, typer.Argument(metavar="BACKUP", help="A folder that `nextstop backup` made.", show_default=False)
    ],
    state: options.State,
) -> None:
    """Replace a live state with a backup. Those erased since stay erased. Stop the server first."""
    from nextstop_serve.state import restoring

    checkins, erasures = restoring.restore(backup, state)
    print(f"Restored {backup} into {state}. Live check-ins: {checkins:,}. Later erasures kept: {erasures:,}.")
