"""The `nextstop` program. Commands import the library only when they run, so that `--help` is quick."""

import gc
import importlib.metadata
import io
import signal
import sys
from typing import Annotated

import typer

from nextstop.errors import NextstopError
from nextstop_cli.backup import backup
from nextstop_cli.compare import compare
from nextstop_cli.demo import demo
from nextstop_cli.evaluate import evaluate
from nextstop_cli.export import export
from nextstop_cli.forget import forget
from nextstop_cli.groups import ungrouped
from nextstop_cli.inspect import inspect
from nextstop_cli.recommend import recommend
from nextstop_cli.restore import restore
from nextstop_cli.serve import serve
from nextstop_cli.similar import similar
from nextstop_cli.train import train
from nextstop_cli.tune import tune

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they can show local variables, which hold people's movements
)
_OPERATING = serve, export, backup, restore, forget
for command in demo, inspect, train, evaluate, recommend, similar, compare, tune, *_OPERATING:
    app.command()(ungrouped(command))


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"nextstop {importlib.metadata.version('nextstop')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Tell each user where to go next, from a stream of check-ins."""


def main() -> None:
    """Run a command. A user's mistake ends in one message and exit status 2."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a place's name may have letters that the terminal lacks
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # so that drafts are cleared away
    try:
        app()
    except (NextstopError, OSError) as error:  # the second for a file that may not be read, or a full disk
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # or Python would spend a second looking for garbage on its way out
