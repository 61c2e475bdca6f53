"""`nextstop forget`: remove people from a run folder."""

from typing import Annotated

import typer

from nextstop_cli import options


def forget(
    run: options.Run,
    users: Annotated[
        list[str], typer.Option("--user", metavar="ID", help="The user's id. May be repeated.", show_default=False)
    ],
) -> None:
    """Remove users from a run folder for good: from its model, predictions and checkpoints."""
    from nextstop import forgetting

    gone = forgetting.forget(run, *users)
    print(
        f"Removed from {run}: {gone.users} of {len(set(users))} users from the model, {gone.predictions:,} predictions."
    )
    if gone.checkpoints:
        print("Its checkpoints are deleted, so it cannot be resumed.")
