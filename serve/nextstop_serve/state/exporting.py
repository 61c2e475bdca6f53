"""Copies of the live state, taken whether or not a server is using it."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from nextstop.checkins import stream
from nextstop.checkins.records import Checkin, Place, microseconds
from nextstop.checkins.validation.values import exportable
from nextstop.errors import NextstopError
from nextstop.feedback.lists import GivenList, Outcome
from nextstop.files.atomic import staged
from nextstop.files.tables import check_table_file, write_table
from nextstop.graph.places import edited
from nextstop_serve.state.records import DATABASE, Records, copy_of

# The time is text, as no column type keeps an offset for each row.
_SCHEMA = pa.schema(
    field.with_type(pa.string()) if field.name == "timestamp" else field
    for field in stream.SCHEMA
    if field.name != "utc_offset_s"
)
_FEEDBACK_SCHEMA = pa.schema(
    {
        **dict.fromkeys(["list_id", "user_id", "model_version"], pa.string()),
        "timestamp": pa.timestamp("us", tz="UTC"),
        "position": pa.int32(),
        "poi_id": pa.string(),
        "propensity": pa.float64(),
        **dict.fromkeys(["shown", "tapped", "dismissed", "visited"], pa.bool_()),
    }
)
_ROWS = 65_536  # in a batch


def export(state: Path, out: Path, force: bool = False) -> int:
    """Write the live check-ins as a file that `train` reads, and return how many they are."""
    check_table_file(out, force)
    with copy_of(state) as records:
        return write_table(out, _SCHEMA, _batches(records), before_formula=" ")  # the reader trims a space off again


def export_feedback(state: Path, out: Path, force: bool = False) -> int:
    """Write a row for each place of each list that has had feedback, and return how many they are."""
    check_table_file(out, force)
    with copy_of(state) as records:
        rows = itertools.chain.from_iterable(map(_feedback_rows, records.lists.reported()))
        return write_table(out, _FEEDBACK_SCHEMA, _batched(rows, _FEEDBACK_SCHEMA), before_formula=" ")


def back_up(state: Path, out: Path) -> int:
    """Make `out` a live state of its own, and return the number of its live check-ins."""
    if (out / DATABASE).exists():  # it may be in use, and its log would not fit a new file
        raise NextstopError(f"{out} holds a live state already. Name another folder.")
    with copy_of(state) as records, staged(out, [DATABASE]) as stage:
        records.write_to(stage / DATABASE)
        return records.checkins


def live_table(records: Records) -> pa.Table:
    """Return the live check-ins as an export has them."""
    return pa.Table.from_batches(_batches(records), _SCHEMA)


def _batches(records: Records) -> Iterator[pa.RecordBatch]:
    places = {place.poi_id: place for place in records.places()}
    for edit in records.edits():
        if edit.poi_id in places:
            places[edit.poi_id] = edited(places[edit.poi_id], edit)
    rows = (_row(each, places[each.place.poi_id]) for each in records.since(0) if isinstance(each, Checkin))
    return _batched(rows, _SCHEMA)


def _batched(rows: Iterator[dict[str, object]], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    while batch := list(itertools.islice(rows, _ROWS)):
        yield pa.RecordBatch.from_pylist(batch, schema)


def _feedback_rows(given: GivenList) -> Iterator[dict[str, object]]:
    of_list = given._asdict() | {"timestamp": microseconds(given.at_s)}
    for index, (poi_id, outcome) in enumerate(zip(given.places, given.outcomes, strict=True)):
        outcomes = {each.name.lower(): bool(outcome & each) for each in Outcome} | {"shown": outcome > 0}
        yield of_list | outcomes | {"position": index + 1, "poi_id": poi_id, "propensity": given.propensities[index]}


def _row(checkin: Checkin, place: Place) -> dict[str, object]:
    return {"user_id": checkin.user_id, "timestamp": exportable(checkin).local_time.isoformat(), **place._asdict()}
