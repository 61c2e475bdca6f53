"""`nextstop similar`: public places that are like one."""

import json
from typing import Annotated

import typer

from nextstop_cli import display, options
from nextstop_cli.recommend import graph_replica


def similar(
    run: options.Run,
    place: Annotated[str, typer.Option(metavar="ID", help="The place's id.", show_default=False)],
    k: options.K = 10,
    state: options.StateFirst = None,
    as_json: options.Json = False,
) -> None:
    """List the public places that are most like one, in kind and in crowd."""
    from nextstop import answers
    from nextstop.storage import read_model

    answer = answers.similar(graph_replica(read_model(run), state), place, k)
    if as_json:
        print(json.dumps(answer))
    elif answer["places"]:
        display.show_places(answer["places"])
    else:
        print("There is no other public place.")
