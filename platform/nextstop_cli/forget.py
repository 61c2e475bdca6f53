"""`nextstop forget`: remove people from a run folder."""

from pathlib import Path
from typing import Annotated

import typer

from nextstop.errors import NextstopError
from nextstop_cli import options


def forget(
    run: options.Run,
    users: Annotated[
        list[str] | None, typer.Option("--user", metavar="ID", help="The user's id. May be repeated.")
    ] = None,
    state: Annotated[Path | None, typer.Option(metavar="DIR", help="Everyone whom this live state has erased.")] = None,
) -> None:
    """Remove users from a run folder for good: from its model, predictions and checkpoints."""
    if not (users or state):
        raise NextstopError("Say whom to remove, with --state DIR or --user ID.")

    from nextstop.storage import forgetting
    from nextstop_serve.state.records import copy_of

    erased = []
    if state:
        with copy_of(state) as records:
            erased = records.tombstones()
    gone = forgetting.forget(run, *users or (), erased=erased)
    asked = len(set(users or ())) + len({stone.user_hash for stone in erased if stone.user_hash})
    print(f"Removed from {run}: {gone.users} of {asked} users from the model, {gone.predictions:,} predictions.")
    if gone.checkpoints:
        print("Its checkpoints are deleted, so it cannot be resumed.")
