"""`nextstop inspect`: what the reader makes of some check-ins."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Column, Table

from nextstop_cli import display, options, reading

if TYPE_CHECKING:
    from nextstop.checkins.summary import Summary

_BAR_WIDTH = 24


def inspect(
    data: reading.Data,
    as_json: options.Json = False,
    rejected: Annotated[
        Path | None, typer.Option(metavar="FILE", help="List every row that was left out in this CSV file.")
    ] = None,
    force: options.Force = False,
    *,
    reader: reading.Reader,
) -> None:
    """Check that check-ins read correctly, and count what they hold."""
    from nextstop.checkins.findings import write_rejected
    from nextstop.checkins.places.privacy import PrivacyConfig
    from nextstop.checkins.reading import Reading
    from nextstop.checkins.summary import summarise
    from nextstop.checkins.validation.source_file import TooManyBadRowsError
    from nextstop.files.tables import check_table_file

    if rejected:
        check_table_file(rejected, force)
    try:
        checked = Reading(**reader.options).read(data, reader.places, PrivacyConfig())
    except TooManyBadRowsError as error:
        if rejected:
            write_rejected(error.rejected(), rejected)
            print(f"The bad rows of the file that stopped the reading are listed in {rejected}.", file=sys.stderr)
        raise
    reading.tell(checked.findings)
    if rejected:
        write_rejected(checked.findings.all_rejected, rejected)
    elif checked.findings.all_rejected:
        print("To list them all, add --rejected rejected.csv.", file=sys.stderr)
    summary = summarise(checked, PrivacyConfig())
    if as_json:
        print(json.dumps(asdict(summary)))
    else:
        _show(summary)


def _show(summary: "Summary") -> None:
    console = display.console()
    totals = Table(Column(style="bold"), Column(justify="right"), Column(style="dim"), box=None, show_header=False)
    left_out = f"of {summary.rows:,} rows: {summary.duplicates:,} duplicate, {summary.rejected:,} rejected"
    totals.add_row("Check-ins", f"{summary.checkins:,}", left_out)
    totals.add_row("Users", f"{summary.users:,}")
    totals.add_row(
        "Places", f"{summary.places:,}", f"{summary.private_places:,} private: offered only to their visitors"
    )
    totals.add_row("Categories", f"{summary.categories:,}")
    totals.add_row("First", summary.first[:10], f"{summary.first[11:19]} UTC")
    totals.add_row("Last", summary.last[:10], f"{summary.last[11:19]} UTC")
    console.print(totals)

    areas = Table("Where (time zone)", Column("Places", justify="right"), "Latitude", "Longitude", box=None)
    for area in summary.top_areas:
        spans = _span(area["south"], area["north"], "SN"), _span(area["west"], area["east"], "WE")
        areas.add_row(area["time_zone"].replace("Etc/", "At sea, Etc/"), f"{area['places']:,}", *spans)
    console.print()
    console.print(areas)

    block = "#" if console.options.ascii_only else "█"
    hours = {f"{hour:02}:00": count for hour, count in enumerate(summary.by_hour)}
    for title, counts in (("Local hour", hours), ("Top categories", summary.top_categories)):
        if counts:
            chart = Table(
                Column(title, max_width=40), Column("Check-ins", justify="right"), Column(style="cyan"), box=None
            )
            for label, count in counts.items():
                bar = block * round(_BAR_WIDTH * count / max(counts.values()))
                chart.add_row(display.printable(label), f"{count:,}", bar)
            console.print()
            console.print(chart)


def _span(low: float, high: float, sides: str) -> str:
    return " to ".join(dict.fromkeys(f"{abs(degrees):.1f} {sides[degrees >= 0]}" for degrees in (low, high)))
