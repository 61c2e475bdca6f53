"""`nextstop backup`: a copy of the live state."""

from nextstop_cli import options


def backup(
    state: options.State,
    out: options.Out,
) -> None:
    """Copy the live state into a folder that `serve --state` takes. The server may be running."""
    from nextstop_serve.state import exporting

    print(f"The backup is in {out}. Live check-ins: {exporting.back_up(state, out):,}.")
