"""Files and tables in, validated check-ins in stream order out."""

from collections.abc import Mapping
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from nextstop.checkins.findings import Findings, Note
from nextstop.checkins.formats.files import Data, list_parts, open_part
from nextstop.checkins.formats.headers import Headers, describe_choice
from nextstop.checkins.formats.text import check_encoding
from nextstop.checkins.ordering import stream_order
from nextstop.checkins.places.catalogue import as_places, read_catalogue
from nextstop.checkins.places.positions import apply_catalogue, far_from_first
from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.rows import RowStore, as_batches
from nextstop.checkins.spill import release_memory, stored_table
from nextstop.checkins.stream import SCHEMA, Checkins
from nextstop.checkins.times.clocks import find_zone
from nextstop.checkins.times.date_order import DateOrder, check_date_order
from nextstop.checkins.times.timestamps import doubtful_timestamps, read_timestamps
from nextstop.checkins.validation.columns import read_flags, read_ids, read_positions, read_texts
from nextstop.checkins.validation.far_rows import find_misplaced
from nextstop.checkins.validation.names import NAMES_LEFT_OUT, drop_names_of_users
from nextstop.checkins.validation.rules import Cause
from nextstop.checkins.validation.source_file import Batches, SourceFile, joined
from nextstop.errors import NextstopError


def read_checkins(
    data: Data,
    *,
    places: Data | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    privacy: PrivacyConfig | None = None,
) -> Checkins:
    """Read check-ins from files, folders of parts, or pandas or Arrow tables.

    Args:
        data: One of those, or a list of them. Files are CSV, TSV, Parquet or JSON Lines, gzipped or not.
        places: A catalogue, in the same forms: `poi_id` and any of the place columns.
        timezone: The zone of times that name none, such as "UTC". By default they are local time at the place.
        date_order: "dmy", "mdy" or "ymd", for dates such as 03/04/2012.
        columns: Your own headers for the product's columns, such as `{"user_id": "Member"}`.
        encoding: The code page of text files that are not Unicode, such as "cp1251". By default it is cp1252.
        privacy: What makes a place private. A row that is far from the private place that it names is bad.

    Bad rows are left out and listed in the result's `findings`. More than 1% of a file raises `NextstopError`.
    """
    zone = None if timezone is None else find_zone(timezone)
    privacy = privacy or PrivacyConfig()
    checkins = _read(data, places, zone, check_date_order(date_order), columns, check_encoding(encoding), privacy)
    release_memory()
    return checkins


def _read(
    data: Data,
    places: Data | None,
    zone: ZoneInfo | None,
    date_order: str | None,
    columns: Mapping[str, str] | None,
    encoding: str | None,
    privacy: PrivacyConfig,
) -> Checkins:
    wanted = Headers(columns)
    place_parts = [] if places is None else list_parts(places)
    of_places = Headers(columns, catalogue=True)
    catalogue, listings = read_catalogue(place_parts, of_places, encoding) if place_parts else (None, [])

    parts = list_parts(data)
    # The catalogue may lie in the folder of parts.
    taken = {part.resolve() for part in place_parts if isinstance(part, Path)}
    parts = [part for part in parts if not (isinstance(part, Path) and part.resolve() in taken)] or parts
    store, sources = RowStore(), []
    for part in parts:
        with open_part(part, wanted, encoding) as batches:
            sources.append(_check_part(batches, store, date_order, catalogue is not None))
    wanted.require_chosen({pair for source in sources + listings for pair in source.headers.items()})
    if not any(source.rows for source in sources):
        where = sources[0].name if len(sources) == 1 else "the data"
        raise NextstopError(f"There are no check-ins in {where}. Give data with at least one row.")

    rows, words = store.finish()
    release_memory()
    placed = ~np.isnan(rows["latitude"])
    far = False if catalogue is None else apply_catalogue(rows, words["poi_id"], catalogue)
    order, duplicates = stream_order(sources, rows, zone)
    misplaced = find_misplaced(rows, words, order, far | far_from_first(rows, order), placed, catalogue, privacy)
    order = order[~misplaced[order]]
    for source, bad in zip(
        sources, np.split(misplaced, np.cumsum([len(each.lines) for each in sources])[:-1]), strict=True
    ):
        source.reject(bad, Cause.FAR_FROM_PLACE, "poi_id")
        source.stop_if_too_many_are_bad()
    notes = _notes(sources) + _notes(listings, always_named=True)
    if drop_names_of_users(sources, rows, words, order):
        notes += (NAMES_LEFT_OUT,)
    table = stored_table(as_batches(rows, words, order), SCHEMA)
    findings = Findings(
        rows=sum(source.rows for source in sources),
        duplicates=duplicates,
        rejected=tuple(row for source in sources for row in source.rejected()),
        rejected_places=tuple(row for source in listings for row in source.rejected()),
        notes=notes,
    )
    return Checkins(table, () if catalogue is None else as_places(catalogue), findings)


def _check_part(batches: Batches, store: RowStore, date_order: str | None, has_catalogue: bool) -> SourceFile:
    """Add a file's rows to the store, and return its account."""
    start, dates = len(store), DateOrder(date_order)
    source = joined([_check(batch, store, dates, has_catalogue) for batch in batches()])
    date_order, note = dates.decide(source.name)
    if date_order != dates.used:  # its first dates misled
        store.keep_first(start)
        source = joined([_check(batch, store, DateOrder(date_order), has_catalogue) for batch in batches()])
    source.notes["date order"] = note
    if choice := describe_choice(source.headers):
        source.note("columns", choice)
    source.stop_if_too_many_are_bad()
    return source


def _check(source: SourceFile, store: RowStore, dates: DateOrder, has_catalogue: bool) -> SourceFile:
    if not has_catalogue and not source.columns.keys() & {"latitude", "position"}:
        raise NextstopError(
            f"{source.name}: there are no columns for latitude and longitude. Add them, say which they are with "
            "--column latitude=HEADER --column longitude=HEADER, or give the places' positions with --places FILE."
        )
    columns = {column: read_ids(source, column) for column in ("user_id", "poi_id")}
    readings = read_timestamps(source, dates)
    columns["time_us"], columns["offset_s"], columns["column_offset_s"] = readings
    columns["latitude"], columns["longitude"] = read_positions(source)
    columns |= {column: read_texts(source, column) for column in ("category", "name", "zone")}
    columns["private"] = read_flags(source, "private")
    store.append(columns)
    source.columns = {"timestamp": doubtful_timestamps(source, readings)}
    return source


def _notes(sources: list[SourceFile], *, always_named: bool = False) -> tuple[Note, ...]:
    """Each note once. It names a file unless it holds for all of them."""
    names: dict[Note, list[str]] = {}
    for source in sources:
        for note in filter(None, source.notes.values()):
            names.setdefault(note, []).append(source.name)
    return tuple(
        note
        if len(files) == len(sources) and not always_named
        else note._replace(text=f"{files[0]}{f' and {len(files) - 1} more' if files[1:] else ''}: {note.text}")
        for note, files in names.items()
    )
