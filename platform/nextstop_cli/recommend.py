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
    k: options.K = 10,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="When, such as 2013-02-17T09:30.", show_default="now")
    ] = None,
    near: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="Where the user is.", show_default="their last check-in")
    ] = None,
    near_km: Annotated[
        float | None, typer.Option(metavar="KM", help="How far from --near the next place is.", show_default="a few")
    ] = None,
    radius_km: Annotated[float | None, typer.Option(metavar="R", help="Only places this close to them.")] = None,
    suggest: Annotated[bool, typer.Option("--suggest", help="A list worth showing, not the likeliest.")] = False,
    category: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this one. It repeats.")] = None,
    exclude_category: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Not this one. It repeats.")
    ] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="ID", help="A place to leave out. It repeats.")] = None,
    among: Annotated[list[str] | None, typer.Option(metavar="ID", help="Rank only these places. It repeats.")] = None,
    new_only: Annotated[bool, typer.Option("--new-only", help="Only places they have never visited.")] = False,
    open_only: Annotated[bool, typer.Option("--open-only", help="No place whose hours say closed.")] = False,
    state: options.StateFirst = None,
    as_json: options.Json = False,
    force: options.Force = False,
) -> None:
    """Recommend places to one user, or to all, with reasons."""
    if all_users == (user is not None) or all_users != (out is not None) or (all_users and as_json):
        raise NextstopError("Give either --user ID, or --all-users with --out FILE and without --json.")

    from nextstop import answers
    from nextstop.files.tables import check_table_file
    from nextstop.storage import read_model

    if out:
        check_table_file(out, force)
    # Not through `Recommender`, which takes twice as long to load as it gets ready to learn.
    model, lists = read_model(run), (category, exclude_category, exclude, among or None)
    request = answers.Request(user or "", k, at, near, near_km, radius_km, *lists, new_only, open_only, suggest)
    replica = graph_replica(model, state)
    if out:
        with display.progress_bar("Recommending", users := len(replica.graph.users), "users") as progress:
            rows = answers.write_campaign(replica, model.policy(), request, out, progress)
        print(f"{out} has {rows:,} recommendations for {users:,} users.")
        return
    question = answers.ask(replica, request)
    (answer,) = answers.answer(replica, model.policy(), answers.model_version(model.name, model.revision), [question])
    if not answer["known_user"]:
        print("Note: the run does not know this user, so these are popular places.", file=sys.stderr)
    if as_json:
        print(json.dumps(answer))
    elif answer["recommendations"]:
        display.show_places(answer["recommendations"])
    else:
        print("No place passes the filters.")


def graph_replica(model: "Model", state: Path | None) -> "GraphReplica":
    """Return a run's graph, with a live state on top if one is named."""
    from nextstop.learning import GraphReplica
    from nextstop_serve.online.live_model import LiveModel
    from nextstop_serve.state.records import copy_of

    if state is None:
        return GraphReplica(model.config, model.snapshot)
    with copy_of(state) as records:
        (live := LiveModel(model)).replay(records, after=0)
        live.take_feedback(records.lists.reported())
    return live
