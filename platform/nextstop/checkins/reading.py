"""One reading of some files: each is split and checked, and then all are settled and ordered together."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nextstop.checkins.findings import Findings, Note
from nextstop.checkins.formats.files import Data, Part, list_parts, read_part
from nextstop.checkins.formats.headers import Headers, key_of
from nextstop.checkins.formats.text import check_encoding
from nextstop.checkins.ordering import stream_order
from nextstop.checkins.places.catalogue import read_catalogue
from nextstop.checkins.places.positions import apply_catalogue, far_from_first
from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.records import Place
from nextstop.checkins.rows import Rows
from nextstop.checkins.spill import stored_table
from nextstop.checkins.times.clocks import find_zone
from nextstop.checkins.times.cross_checks import check_offsets, check_rivals
from nextstop.checkins.times.date_order import check_date_order
from nextstop.checkins.times.timestamps import read_timestamps
from nextstop.checkins.validation.columns import Distinct, read_flags, read_ids, read_texts
from nextstop.checkins.validation.coordinates import read_positions
from nextstop.checkins.validation.far_rows import find_misplaced
from nextstop.checkins.validation.names import drop_names_of_users
from nextstop.checkins.validation.rules import MAX_REJECTED_SHARE, Cause, quoted
from nextstop.checkins.validation.source_file import SourceFile, mask, reject_across, taken
from nextstop.errors import NextstopError


class CheckedRows(NamedTuple):
    rows: Rows  # bad ones among them
    order: np.ndarray  # of those in the stream
    catalogue: tuple[Place, ...]
    findings: Findings


class Reading:
    """Takes the options of `read_checkins`. With `tests`, rows also have `scored`, and a `split`: 0 for data."""

    def __init__(
        self,
        timezone: str | None = None,
        date_order: str | None = None,
        columns: Mapping[str, str | None] | None = None,
        header: str | Sequence[str] | None = None,
        encoding: str | None = None,
        max_rejected: float = MAX_REJECTED_SHARE,
        tests: Sequence[Data] = (),
    ) -> None:
        if not 0 <= max_rejected <= 1:
            raise NextstopError(f"--max-rejected is a share from 0 to 1, such as 0.05, and cannot be {max_rejected:g}.")
        names = header.split(",") if isinstance(header, str) else header or []
        self.wanted, self.tests = Headers(columns or {}, names, scored=bool(tests)), tests
        self.of_places = Headers(columns or {}, names, catalogue=True)
        self.encoding, self.date_order = check_encoding(encoding), check_date_order(date_order)
        self.zone, self.max_rejected = None if timezone is None else find_zone(timezone), max_rejected

    def read(self, data: Data, places: Data | None, privacy: PrivacyConfig) -> CheckedRows:
        place_parts, parts = [] if places is None else list_parts(places), list_parts(data)
        listings = [each for part in place_parts if len((each := read_part(part, self.of_places, self.encoding)).good)]
        listed = read_catalogue(listings, are_positions_chosen=self._are_positions_chosen) if listings else None
        self._stop_if_too_many_are_bad(listings)
        catalogue = tuple(map(Place, *listed.to_pydict().values())) if listed else ()
        # The catalogue may lie in the folder of parts.
        in_use = {part.resolve() for part in place_parts if isinstance(part, Path)}
        parts = [part for part in parts if not (isinstance(part, Path) and part.resolve() in in_use)] or parts
        sources: list[SourceFile] = []
        splits = [(split, part) for split, each in enumerate([parts, *map(list_parts, self.tests)]) for part in each]
        checked = self._checked(splits, sources, bool(place_parts))
        rows = Rows.of(stored_table(checked) if splits[1:] else next(checked))
        self.wanted.require_chosen({pair for source in sources + listings for pair in source.headers.items()})

        placed = ~np.isnan(rows["latitude"])
        far = apply_catalogue(rows, listed) if listed else False
        order, duplicates = stream_order(sources, rows)
        far = (far | far_from_first(rows, order)) & (not self.tests)  # a published split is scored whole
        misplaced = find_misplaced(rows, order, far, placed, catalogue, privacy)
        reject_across(sources, misplaced, Cause.FAR_FROM_PLACE, "poi_id")
        self._stop_if_too_many_are_bad(sources)
        if not len(order := order[~misplaced[order]]):
            raise NextstopError("Every row is bad, so there are no check-ins. Lower --max-rejected to see why.")
        for source, start in zip(sources, np.cumsum([0, *(len(each.good) for each in sources)]), strict=False):
            check_rivals(source, sample := rows.take(start + source.sample))
            check_offsets(source, sample)
        drop_names_of_users(sources, rows, order)
        findings = Findings(
            rows=len(placed),
            duplicates=duplicates,
            rejected=tuple(row for source in sources for row in source.rejected()),
            rejected_places=tuple(row for source in listings for row in source.rejected()),
            notes=_notes(sources) + _notes(listings, always_named=True),
            unused_columns=tuple(dict.fromkeys(header for source in sources + listings for header in source.unused)),
        )
        return CheckedRows(rows, order, catalogue, findings)

    def _checked(
        self, parts: list[tuple[int, Part]], sources: list[SourceFile], has_catalogue: bool
    ) -> Iterator[pa.Table]:
        """Yield the rows of each part that has any, bad ones among them, and add its account to `sources`."""
        for split, part in parts:
            source = read_part(part, self.wanted, self.encoding)
            if not has_catalogue and not source.headers.keys() & {"latitude", "position"}:
                raise NextstopError(
                    f"{source.name}: there are no columns for latitude and longitude. Add them, say which they are "
                    "with --column latitude=HEADER --column longitude=HEADER, or give a catalogue with --places FILE."
                )
            if len(source.good):
                sources.append(source)
                yield self._check(source, split)
        if not sources:
            where = source.name if len(parts) == 1 else "the data"
            raise NextstopError(f"There are no check-ins in {where}. Give data with at least one row.")

    def _check(self, source: SourceFile, split: int) -> pa.Table:
        checks = dict.fromkeys(["user_id", "poi_id"], read_ids) | dict.fromkeys(
            ["category", "name", "zone"], read_texts
        )
        with ThreadPoolExecutor(1) as pool:  # hashing the texts takes as long as all else
            distinct = pool.map(partial(Distinct, source), checks)
            columns = read_timestamps(source, self.date_order, self.zone)
            columns["latitude"], columns["longitude"] = read_positions(source, are_chosen=self._are_positions_chosen)
            columns |= {each.column: checks[each.column](each) for each in distinct}
        columns["private"] = read_flags(Distinct(source, "private"))
        if self.tests:
            is_scored = mask(read_flags(Distinct(source, "scored"))) | ("scored" not in source.headers)
            columns |= {"split": np.full(len(is_scored), split, np.int16), "scored": is_scored.astype(np.int8)}
        source.table = pa.table({name: taken(source.table[name], source.sample) for name in source.rivals})
        source.stop_if_over(self.max_rejected)
        return pa.table(columns)

    @property
    def _are_positions_chosen(self) -> bool:
        return any(map(self.wanted.chosen.get, ("latitude", "position")))

    def _stop_if_too_many_are_bad(self, sources: list[SourceFile]) -> None:
        for source in sources:
            source.stop_if_over(self.max_rejected)


def _notes(sources: list[SourceFile], *, always_named: bool = False) -> tuple[Note, ...]:
    """Return each note once. It names a file unless it holds for all of them."""
    names: dict[Note, list[str]] = {}
    for source in sources:
        renamed = [
            f"{quoted(own)} as {column}" for column, own in source.headers.items() if key_of(own) != key_of(column)
        ]
        if renamed:
            source.note(
                "columns", f"Reading {', '.join(renamed)}. To choose another column, give --column NAME=HEADER."
            )
        if source.unused:
            more = f" and {len(source.unused) - 30:,} more" if source.unused[30:] else ""
            source.note("columns", f"Columns not used: {', '.join(map(quoted, source.unused[:30]))}{more}.")
        for note in dict.fromkeys(source.notes):
            names.setdefault(note, []).append(source.name)
    return tuple(
        note
        if len(files) == len(sources) and not always_named
        else note._replace(text=f"{files[0]}{f' and {len(files) - 1} more' if files[1:] else ''}: {note.text}")
        for note, files in names.items()
    )
