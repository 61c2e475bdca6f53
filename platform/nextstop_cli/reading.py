"""The options of every command that reads check-ins, and the reading itself."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from nextstop.checkins.stream import Checkins

_PANEL = "Reading check-ins"

Data = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA",
        help="Check-ins: CSV, TSV, Parquet or JSON Lines, gzipped or not; files or a folder of parts.",
        show_default=False,
    ),
]
Places = Annotated[
    Path | None,
    typer.Option(
        "--places",
        metavar="FILE",
        help="A catalogue: poi_id and any of latitude, longitude, category, name, zone, private and closed.",
        rich_help_panel=_PANEL,
    ),
]
Timezone = Annotated[
    str | None,
    typer.Option(
        "--timezone",
        metavar="ZONE",
        help="The zone of times that name none, such as UTC. By default they are local time at the place.",
        rich_help_panel=_PANEL,
    ),
]
DateOrder = Annotated[
    str | None,
    typer.Option(
        "--date-order",
        metavar="dmy|mdy|ymd",
        help="How to read dates such as 03/04/2012, where the file does not show it.",
        rich_help_panel=_PANEL,
    ),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME=HEADER",
        help="Your own header for a column, such as user_id=Member. May be repeated.",
        rich_help_panel=_PANEL,
    ),
]


def read(
    data: list[Path],
    places: Path | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
    columns: list[str] | None = None,
) -> "Checkins":
    """Read check-ins, and say on standard error what was assumed and what was left out."""
    from nextstop.checkins.findings import describe_rejected
    from nextstop.checkins.reader import read_checkins

    checkins = read_checkins(data, places=places, timezone=timezone, date_order=date_order, columns=_pairs(columns))
    findings = checkins.findings
    for note in findings.notes:
        print(f"Note: {note.text}", file=sys.stderr)
    if count := len(findings.rejected) + len(findings.rejected_places):
        heading = f"Left out {count:,} bad {'row' if count == 1 else 'rows'}."
        print(heading, *describe_rejected(findings), sep="\n  ", file=sys.stderr)
    return checkins


def _pairs(columns: list[str] | None) -> dict[str, str]:
    from nextstop.errors import NextstopError

    pairs = {}
    for pair in columns or []:
        name, _, header = pair.partition("=")
        if not header.strip():
            raise NextstopError(f"--column {pair!r} names no header. Write NAME=HEADER, such as user_id=Member.")
        pairs[name.strip()] = header.strip()
    return pairs
