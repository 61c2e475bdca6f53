"""Options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from nextstop.config import Config

_PANEL = "Settings, applied in this order"

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that `nextstop train` made.", show_default=False)]
State = Annotated[
    Path, typer.Option(metavar="DIR", help="Keeps all that the service is told, across runs.", show_default=False)
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.", show_default=False)]
K = Annotated[int, typer.Option("-k", metavar="N", help="How many places.")]
StateFirst = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Apply a service's check-ins, closures and erasures first.")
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
Seed = Annotated[int | None, typer.Option(metavar="N", help="The seed.", show_default="0", rich_help_panel=_PANEL)]


@dataclass(frozen=True)
class SettingsOptions:
    preset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Start from a preset.", show_default="nextstop", rich_help_panel=_PANEL),
    ] = None
    config_file: Annotated[
        Path | None,
        typer.Option("--config", metavar="FILE", help="YAML, such as a run's config.yaml.", rich_help_panel=_PANEL),
    ] = None
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="Such as graph.window=100. May be repeated.", rich_help_panel=_PANEL
        ),
    ] = None
    seed: Seed = None

    def singles(self, **flags: object) -> dict[str, Any]:
        """Return the settings of `--set`, and over them those that were given by an option of their own."""
        from nextstop.config import parse_settings

        given = {key: value for key, value in {"seed": self.seed, **flags}.items() if value is not None}
        return parse_settings(self.assignments or []) | given

    def config(self, **flags: object) -> "Config":
        from nextstop.config import load_config

        return load_config(self.preset, self.config_file, self.singles(**flags))
