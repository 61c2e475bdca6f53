"""`nextstop recommend`: where one user should go next."""

import json
import sys
from typing import Annotated

import typer

from nextstop_cli import display, options


def recommend(
    run: options.Run,
    user: Annotated[str, typer.Option(metavar="ID", help="The user's id.", show_default=False)],
    k: Annotated[int, typer.Option("-k", metavar="N", help="How many places.")] = 10,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="When, such as 2013-02-17T09:30.", show_default="now")
    ] = None,
    near: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="Where the user is.", show_default="their last check-in")
    ] = None,
    radius_km: Annotated[float | None, typer.Option(metavar="R", help="Only places this close to them.")] = None,
    category: Annotated[str | None, typer.Option(metavar="NAME", help="Only places of this category.")] = None,
    new_only: Annotated[bool, typer.Option("--new-only", help="Only places they have never visited.")] = False,
    as_json: options.Json = False,
) -> None:
    """Recommend places to one user, with reasons."""
    from nextstop import recommendation
    from nextstop.feed.follower import Follower
    from nextstop.model import Model

    # Not through `Recommender`, which takes twice as long to load as it gets ready to learn.
    model, request = Model.read(run), recommendation.Request(user, k, at, near, radius_km, category, new_only)
    follower = Follower(model.config, model.snapshot)
    question = recommendation.ask(follower, request)
    (answer,) = recommendation.answer(follower, model.policy(), model.name, model.revision, [question])
    if not answer["known_user"]:
        print("Note: the run does not know this user, so these are popular places.", file=sys.stderr)
    if as_json:
        print(json.dumps(answer))
    elif answer["recommendations"]:
        display.show_recommendations(answer)
    else:
        print("No place passes the filters.")
