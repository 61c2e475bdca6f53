"""The `nextstop` program. Commands import the library only when they run, so that `--help` is quick."""

import sys

import typer

from nextstop.errors import NextstopError
from nextstop_cli.inspect import inspect

app = typer.Typer(
    help="Tell each user where to go next, from a stream of check-ins.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they can show local variables, which hold people's movements
)
app.command()(inspect)


@app.callback()
def _commands() -> None:
    """Without a callback, Typer makes a lone command the whole program."""


def main() -> None:
    """Run a command. A user's mistake ends in one message and exit status 2."""
    try:
        app()
    except NextstopError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
