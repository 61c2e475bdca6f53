"""The options of every command that reads check-ins, and the reading itself."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nextstop.errors import NextstopError

if TYPE_CHECKING:
    from nextstop.checkins.findings import Findings
    from nextstop.checkins.places.privacy import PrivacyConfig
    from nextstop.checkins.stream import Checkins

Data = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA",
        help="Check-ins: CSV, TSV, JSON, Parquet or .xlsx, compressed or not; files or a folder of parts.",
        show_default=False,
    ),
]


def _option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel="Reading check-ins")


@dataclass(frozen=True)
class Reader:
    places: Annotated[
        Path | None,
        _option("--places", "FILE", "A catalogue: poi_id and any of the place columns, for places visited or not."),
    ] = None
    timezone: Annotated[
        str | None,
        _option("--timezone", "ZONE", "The zone of times that name none, such as UTC. By default, the place's."),
    ] = None
    date_order: Annotated[
        str | None,
        _option("--date-order", "dmy|mdy|ymd", "How to read dates such as 03/04/2012, where the file does not show."),
    ] = None
    columns: Annotated[
        list[str] | None,
        _option(
            "--column", "NAME=HEADER", "Your header or dotted path for a column, or none to ignore it. May be repeated."
        ),
    ] = None
    header: Annotated[
        str | None, _option("--header", "A,B,C", "The names of the columns, in order, of a file that has no header.")
    ] = None
    encoding: Annotated[
        str | None,
        _option("--encoding", "NAME", "The code page of text that is not Unicode, such as cp1251. By default, cp1252."),
    ] = None
    max_rejected: Annotated[
        float, _option("--max-rejected", "SHARE", "Stop if more than this share of a file's rows are bad.")
    ] = 0.01

    def read(self, data: list[Any], privacy: "PrivacyConfig | None" = None) -> "Checkins":
        """Read check-ins, and say on standard error what was assumed and what was left out."""
        from nextstop.checkins.reader import read_checkins

        checkins = read_checkins(data, places=self.places, privacy=privacy, **self.options)
        tell(checkins.findings)
        return checkins

    @property
    def options(self) -> dict[str, Any]:
        options = vars(self) | {"columns": _pairs(self.columns or [])}
        return {name: value for name, value in options.items() if name != "places"}


def tell(findings: "Findings") -> None:
    from nextstop.checkins.findings import describe_rejected

    for note in findings.notes:
        print(f"Note: {note.text}", file=sys.stderr)
    if rows := findings.all_rejected:
        heading = f"Left out {len(rows):,} bad {'row' if len(rows) == 1 else 'rows'}."
        print(heading, *describe_rejected(rows), sep="\n  ", file=sys.stderr)


def _pairs(columns: list[str]) -> dict[str, str]:
    pairs = {}
    for pair in columns:
        name, equals, header = pair.partition("=")
        if not equals:
            raise NextstopError(f"--column {pair!r} names no header. Write NAME=HEADER, such as user_id=Member.")
        pairs[name.strip()] = header.strip()
    return pairs
