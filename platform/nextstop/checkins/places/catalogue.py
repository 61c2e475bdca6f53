"""The catalogue of places (`--places`)."""

import pyarrow as pa
import pyarrow.compute as pc

from nextstop.checkins.places import opening_hours
from nextstop.checkins.records import Place
from nextstop.checkins.validation.columns import Distinct, is_among, read_flags, read_ids, read_texts
from nextstop.checkins.validation.coordinates import read_positions
from nextstop.checkins.validation.rules import quoted
from nextstop.checkins.validation.source_file import TEXT, SourceFile


def read_catalogue(sources: list[SourceFile], *, are_positions_chosen: bool) -> pa.Table:
    """Return a row for each place, with `Place`'s columns, in the order of first mention."""
    listed = pa.concat_tables(_places(source, are_positions_chosen) for source in sources)
    # Of two rows for one place, the first value holds, but either can make it private or closed.
    merges = [(column, "max" if column in ("private", "closed") else "first") for column in Place._fields[1:]]
    listed = listed.append_column("row", pa.arange(0, listed.num_rows))
    merged = listed.group_by("poi_id", use_threads=False).aggregate([*merges, ("row", "min")]).sort_by("row_min")
    if repeats := listed.num_rows - merged.num_rows:
        sources[-1].note("places", f"Rows that list a place again ({repeats:,}) only fill in what it still lacks.")
    return merged.drop_columns("row_min").rename_columns(list(Place._fields))


def _places(source: SourceFile, are_positions_chosen: bool) -> pa.Table:
    ids = read_ids(Distinct(source, "poi_id")).cast(TEXT)
    position = [pa.array(each, from_pandas=True) for each in read_positions(source, are_chosen=are_positions_chosen)]
    *texts, hours = (
        read_texts(Distinct(source, column)).cast(TEXT) for column in ("category", "name", "zone", "opening_hours")
    )
    private, closed, is_open, suggest = (
        read_flags(Distinct(source, each)) for each in ("private", "closed", "open", "suggest")
    )
    # Hours in another syntax are dropped, and not their rows, which may say that a place is private.
    if unread := [text for text in hours.drop_null().unique().to_pylist() if not opening_hours.is_readable(text)]:
        source.note(
            "places",
            f"Some opening hours, such as {quoted(unread[0])}, are not in OpenStreetMap's syntax and are not used. "
            f"Write them as in {opening_hours.EXAMPLE!r}.",
        )
    closed, hours = pc.coalesce(closed, pc.invert(is_open)), pc.if_else(is_among(hours, unread), None, hours)
    return pa.table([ids, *position, *texts, private, closed, hours, suggest], Place._fields).filter(source.good)
