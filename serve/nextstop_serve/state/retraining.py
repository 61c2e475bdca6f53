"""The check-ins to train on while there is a service: with its live ones, and without those whom it has erased."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.stream import Checkins
from nextstop.feedback.lists import GivenList
from nextstop.graph.erasure.removals import without_removed
from nextstop.graph.erasure.rows import without_erased
from nextstop.graph.erasure.tombstones import Tombstones
from nextstop_serve.state.exporting import live_table
from nextstop_serve.state.records import copy_of


def read_with_state(
    read: Callable[[list[Path | pa.Table]], Checkins], data: Sequence[Path], state: Path, privacy: PrivacyConfig
) -> tuple[Checkins, list[GivenList]]:
    """Return files read together with a live state's check-ins, and its lists with feedback, the oldest first.

    Its place edits follow the catalogue, and so win over it.
    """
    with copy_of(state) as records:
        live, edits, tombstones = live_table(records), tuple(records.edits()), Tombstones(records.tombstones())
        removed = records.removals()
        lists = sorted(records.lists.reported(with_inputs=True), key=lambda each: each.given_s)
    checkins = without_removed(read([*data, live] if len(live) else [*data]), removed)
    checkins = without_erased(checkins, tombstones, privacy)
    return replace(checkins, catalogue=checkins.catalogue + edits), lists
