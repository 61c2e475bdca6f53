"""The catalogue of places (`--places`)."""

import pyarrow as pa
import pyarrow.compute as pc

from nextstop.checkins.findings import Note
from nextstop.checkins.formats.files import Part, open_part
from nextstop.checkins.formats.headers import Headers
from nextstop.checkins.places import opening_hours
from nextstop.checkins.records import Place
from nextstop.checkins.validation.columns import read_flags, read_ids, read_positions, read_texts
from nextstop.checkins.validation.rules import quoted
from nextstop.checkins.validation.source_file import SourceFile, joined


def read_catalogue(parts: list[Part], wanted: Headers, encoding: str | None) -> tuple[pa.Table, list[SourceFile]]:
    """Return a row for each place, with `Place`'s columns, in the order of first mention, and each part's account."""
    tables, sources = [], []
    for part in parts:
        with open_part(part, wanted, encoding) as batches:
            checked = [(_places(batch), batch) for batch in batches()]
        tables += [table for table, _ in checked]
        sources.append(joined([batch for _, batch in checked]))
        sources[-1].stop_if_too_many_are_bad()
    listed = pa.concat_tables(tables)
    # Of two rows for one place, the first value holds, but either can make it private or closed.
    merges = [(column, "max" if column in ("private", "closed") else "first") for column in Place._fields[1:]]
    listed = listed.append_column("row", pa.arange(0, listed.num_rows))
    merged = listed.group_by("poi_id", use_threads=False).aggregate([*merges, ("row", "min")]).sort_by("row_min")
    if merged.num_rows < listed.num_rows:
        repeats = listed.num_rows - merged.num_rows
        sources[-1].note("places", f"Rows that list a place again ({repeats:,}) only fill in what it still lacks.")
    return merged.drop_columns("row_min").rename_columns(list(Place._fields)), sources


def as_places(catalogue: pa.Table) -> tuple[Place, ...]:
    return tuple(map(Place, *(catalogue[column].to_pylist() for column in Place._fields)))


def _places(source: SourceFile) -> pa.Table:
    columns = {"poi_id": read_ids(source, "poi_id")}
    for column, degrees in zip(("latitude", "longitude"), read_positions(source), strict=True):
        columns[column] = pa.array(degrees, from_pandas=True)
    columns |= {column: read_texts(source, column) for column in ("category", "name", "zone")}
    columns |= {column: read_flags(source, column) for column in ("private", "closed")}
    columns |= {"opening_hours": _readable_hours(source), "suggest": read_flags(source, "suggest")}
    source.columns = {}
    return pa.table(columns).filter(source.good)


def _readable_hours(source: SourceFile) -> pa.Array:
    """Hours in another syntax are dropped, and not their rows, which may say that a place is private."""
    hours = read_texts(source, "opening_hours")
    unread = [text for text in hours.drop_null().unique().to_pylist() if not opening_hours.is_readable(text)]
    if unread:
        source.notes["opening_hours"] = Note(
            "places",
            f"Some opening hours, such as {quoted(unread[0])}, are not in OpenStreetMap's syntax and are not used. "
            f"Write them as in {opening_hours.EXAMPLE!r}.",
        )
    return pc.if_else(pc.is_in(hours, pa.array(unread, hours.type)), None, hours)
