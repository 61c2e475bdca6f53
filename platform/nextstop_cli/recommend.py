"""`nextstop recommend`: where one user, or everyone, should go next."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nextstop.errors import NextstopError
from nextstop_cli import display, options

if TYPE_CHECKING:
    from nextstop.learning import GraphReplica, Model


def recommend(
    run: options.Run,
    user: Annotated[str | None, typer.Option(metavar="ID", help="The user's id.", show_default=False)] = None,
    all_users: Annotated[bool, typer.Option("--all-users", help="Write everyone's list to --out.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .parquet, .csv or .csv.gz file.")] = None,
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
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Apply a service's check-ins, closures and erasures first.")
    ] = None,
    as_json: options.Json = False,
    force: options.Force = False,
) -> None:
    """Recommend places to one user, or to all, with reasons."""
    if all_users == (user is not None) or all_users != (out is not None) or (all_users and as_json):
        raise NextstopError("Give either --user ID, or --all-users with --out FILE and without --json.")

    from nextstop.answers import campaign, recommendations
    from nextstop.files.tables import check_table_file
    from nextstop.storage import read_model

    if out:
        check_table_file(out, force)
    # Not through `Recommender`, which takes twice as long to load as it gets ready to learn.
    model, request = read_model(run), recommendations.Request(user or "", k, at, near, radius_km, category, new_only)
    replica = _graph_replica(model, state)
    if out:
        with display.progress_bar("Recommending", users := len(replica.graph.users), "users") as progress:
            rows = campaign.write_campaign(replica, model.policy(), request, out, progress)
        print(f"{out} has {rows:,} recommendations for {users:,} users.")
        return
    question = recommendations.ask(replica, request)
    (answer,) = recommendations.answer(
        replica, model.policy(), recommendations.model_version(model.name, model.revision), [question]
    )
    if not answer["known_user"]:
        print("Note: the run does not know this user, so these are popular places.", file=sys.stderr)
    if as_json:
        print(json.dumps(answer))
    elif answer["recommendations"]:
        display.show_recommendations(answer)
    else:
        print("No place passes the filters.")


def _graph_replica(model: "Model", state: Path | None) -> "GraphReplica":
    from nextstop.learning import GraphReplica
    from nextstop_serve.online.live_model import LiveModel
    from nextstop_serve.state.records import copy_of

    if state is None:
        return GraphReplica(model.config, model.snapshot)
    with copy_of(state) as records:
        (live := LiveModel(model)).replay(records, after=0)
    return live
