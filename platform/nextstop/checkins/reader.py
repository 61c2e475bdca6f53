"""Files and tables in, validated check-ins in stream order out."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from nextstop.checkins import cells
from nextstop.checkins.catalogue import as_places, read_catalogue
from nextstop.checkins.clocks import find_zone
from nextstop.checkins.date_order import check_date_order
from nextstop.checkins.files import Data, list_parts, open_part
from nextstop.checkins.findings import Findings, Note
from nextstop.checkins.headers import Headers
from nextstop.checkins.ordering import Checked, in_stream_order
from nextstop.checkins.positions import apply_catalogue
from nextstop.checkins.source import Source
from nextstop.checkins.stream import Checkins
from nextstop.checkins.timestamps import read_timestamps
from nextstop.errors import NextstopError


def read_checkins(
    data: Data,
    *,
    places: Data | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> Checkins:
    """Read check-ins from files, folders of parts, or pandas or Arrow tables.

    Args:
        data: One of those, or a list of them. Files are CSV, TSV, Parquet or JSON Lines, gzipped or not.
        places: A catalogue, in the same forms: `poi_id` and any of the place columns.
        timezone: The zone of times that name none, such as "UTC". By default they are local time at the place.
        date_order: "dmy", "mdy" or "ymd", for dates such as 03/04/2012.
        columns: Your own headers for the product's columns, such as `{"user_id": "Member"}`.

    Bad rows are left out and listed in the result's `findings`. More than 1% of a file raises `NextstopError`.
    """
    zone = None if timezone is None else find_zone(timezone)
    date_order = check_date_order(date_order)
    wanted = Headers(columns)
    place_parts = [] if places is None else list_parts(places)
    listings = [open_part(part, Headers(columns, catalogue=True)) for part in place_parts]
    catalogue = read_catalogue(listings) if listings else None

    parts = list_parts(data)
    # The catalogue may lie in the folder of parts.
    taken = {part.resolve() for part in place_parts if isinstance(part, Path)}
    parts = [part for part in parts if not (isinstance(part, Path) and part.resolve() in taken)] or parts
    checked = [_check(open_part(part, wanted), catalogue, date_order) for part in parts]
    sources = [part.source for part in checked]
    wanted.require_chosen({pair for source in sources + listings for pair in source.headers.items()})
    rows = sum(source.rows for source in sources)
    if not rows:
        where = sources[0].name if len(sources) == 1 else "the data"
        raise NextstopError(f"There are no check-ins in {where}. Give data with at least one row.")

    table, duplicates = in_stream_order(checked, zone)
    findings = Findings(
        rows=rows,
        duplicates=duplicates,
        rejected=tuple(row for source in sources for row in source.rejected()),
        rejected_places=tuple(row for source in listings for row in source.rejected()),
        notes=_notes(sources) + _notes(listings, always_named=True),
    )
    return Checkins(table, () if catalogue is None else as_places(catalogue), findings)


def _check(source: Source, catalogue: pa.Table | None, date_order: str | None) -> Checked:
    if catalogue is None and not source.columns.keys() & {"latitude", "position"}:
        raise NextstopError(
            f"{source.name}: there are no columns for latitude and longitude. Add them, say which they are with "
            "--column latitude=HEADER --column longitude=HEADER, or give the places' positions with --places FILE."
        )
    columns = {column: cells.read_ids(source, column) for column in ("user_id", "poi_id")}
    readings = read_timestamps(source, date_order)
    positions = np.array(cells.read_positions(source))
    if catalogue is not None:
        apply_catalogue(columns["poi_id"], positions, catalogue)
    columns |= {column: cells.read_texts(source, column) for column in ("category", "name", "zone")}
    columns["private"] = cells.read_flags(source, "private")
    source.stop_if_too_many_are_bad()
    source.columns = {name: source.columns[name] for name in ("timestamp", "day_label") if name in source.columns}
    return Checked(source, pa.table(columns), readings, positions)


def _notes(sources: list[Source], *, always_named: bool = False) -> tuple[Note, ...]:
    """Each note once. It names a file unless it holds for all of them."""
    names: dict[Note, list[str]] = {}
    for source in sources:
        for note in source.notes:
            names.setdefault(note, []).append(source.name)
    return tuple(
        note
        if len(files) == len(sources) and not always_named
        else note._replace(text=f"{files[0]}{f' and {len(files) - 1} more' if files[1:] else ''}: {note.text}")
        for note, files in names.items()
    )
