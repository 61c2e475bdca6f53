"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from nextstop.config import Config

_PANEL = "Settings, applied in this order"

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that `nextstop train` made.", show_default=False)]
State = Annotated[
    Path, typer.Option(metavar="DIR", help="Keeps all that the service is told, across runs.", show_default=False)
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The port to serve on.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an earlier result.")]
WordVectors = Annotated[
    Path | None,
    typer.Option(metavar="GLOVE_FILE", help="Compare categories by these word vectors, not by the words they share."),
]
Address = Annotated[
    str | None,
    typer.Option(
        metavar="RAY_ADDRESS", help="Join this Ray cluster, such as `auto`, in place of starting a local one."
    ),
]
Preset = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Start from a preset.", show_default="nextstop", rich_help_panel=_PANEL),
]
ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="A YAML file, such as a run's config.yaml.", rich_help_panel=_PANEL),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Such as graph.window=100. May be repeated.", rich_help_panel=_PANEL
    ),
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="The seed.", show_default="0", rich_help_panel=_PANEL)]


def config_from(preset: str | None, file: Path | None, assignments: list[str] | None, **flags: object) -> "Config":
    """Settings that have an option of their own come last, if they were given."""
    from nextstop.config import load_config, parse_settings

    given = {key: value for key, value in flags.items() if value is not None}
    return load_config(preset, file, parse_settings(assignments or []) | given)
