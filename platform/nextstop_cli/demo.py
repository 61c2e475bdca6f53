"""`nextstop demo`: the whole product on a synthetic city."""

import functools
import itertools
import shlex
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from nextstop.files.result_folders import check_run_folder
from nextstop_cli import display, options
from nextstop_cli import serve as serve_command


def demo(
    out: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="The folder to write.", show_default="runs/demo, or the next free"),
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Then serve the city, with its map page.")] = False,
    port: options.Port = 8000,
    force: options.Force = False,
    seed: options.Seed = None,
) -> None:
    """Make up a city, train on it, and recommend places to one of its people."""
    import pandas as pd

    import nextstop
    import nextstop_rllib
    from nextstop.checkins.synthetic import synthetic_city

    out = out or _free_folder(force)
    config = options.SettingsOptions(assignments=["checkpoint_s=null"], seed=seed).config()  # it is too short to resume
    check_run_folder(out, resume=False, force=force)
    if serve:
        from nextstop_serve.deploy.server import check_address

        check_address("127.0.0.1", port)
    city = synthetic_city(seed=config.seed)
    print(f"This city is synthetic: {len(city):,} made-up check-ins by {city['user_id'].nunique()} made-up people.")
    with display.progress_bar("Training", len(city)) as progress:
        metrics = nextstop_rllib.train(nextstop.read_checkins(city), out, config, force=force, progress=progress)
    display.show_metrics(metrics)

    model = nextstop.Recommender.load(out)
    user, visits = max(city.groupby("user_id"), key=lambda group: len(group[1]))
    monday = (city["timestamp"].max() + pd.Timedelta(hours=12)).normalize()
    station = visits.loc[visits["category"] == "Station", "timestamp"]
    morning = monday + (station - station.dt.normalize()).median().round("5min")  # when they usually set out
    print(f"Where will {user} go on {morning:%A at %H:%M}?")
    display.show_places(places := model.recommend(user, k=3, at=morning)["recommendations"])
    first = places[0]
    model.check_in(user, first["poi_id"], morning)
    print(f"They check in at {first['name']}. Half an hour later:")
    display.show_places(model.recommend(user, k=3, at=morning + pd.Timedelta(minutes=30))["recommendations"])
    print("And what could an app suggest for the evening?")
    evening = functools.partial(model.recommend, user, k=3, at=monday + pd.Timedelta(hours=19), suggest=True)
    display.show_places(places := (suggested := evening())["recommendations"])
    model.feedback(suggested["list_id"], dismissed=places[0]["poi_id"])
    print(f"They dismiss {places[0]['name']}. The very next list:")
    display.show_places(evening()["recommendations"])
    print(f"The report is {out / 'report.html'}.")
    print(f"Try: nextstop recommend {shlex.quote(str(out))} --user {user} --category Bar --new-only")
    if serve:
        with tempfile.TemporaryDirectory() as state:
            print("What you tell this server is thrown away when it stops.")
            serve_command.serve(out, Path(state), port=port)


def _free_folder(force: bool) -> Path:
    folders = (Path("runs", "demo" if number == 1 else f"demo-{number}") for number in itertools.count(1))
    return next(folder for folder in folders if force or not folder.exists())
