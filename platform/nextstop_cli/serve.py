"""`nextstop serve`: live recommendations over HTTP."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from nextstop_cli import options


def serve(
    run: options.Run,
    state: options.State,
    host: Annotated[str, typer.Option(help="Any but loopback needs --keys or NEXTSTOP_API_KEY.")] = "127.0.0.1",
    port: options.Port = 8000,
    replicas: Annotated[int, typer.Option(metavar="N", min=1, help="Processes that answer requests.")] = 1,
    no_learn: Annotated[
        bool, typer.Option("--no-learn", help="Keep the run's weights. The graph still follows every check-in.")
    ] = False,
    keys: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="API keys, as lines of `app KEY` or `admin KEY`. Edit it at any time."),
    ] = None,
    keep_days: Annotated[
        float | None, typer.Option(metavar="N", help="Delete live check-ins and lists once they are N days old.")
    ] = None,
    address: options.Address = None,
) -> None:
    """Serve recommendations that learn from every check-in, until Ctrl-C."""
    from nextstop_serve.deploy.server import run_server

    def announce(served: Path, url: str) -> None:
        if served != run:
            print(f"Note: the service was switched from {run} to {served}, and keeps to that.", file=sys.stderr)
        print(f"Serving {served} at {url} (API: {url}/docs). Ctrl-C stops it.", flush=True)

    run_server(run, state, host, port, replicas, not no_learn, announce, address, keys, keep_days)
