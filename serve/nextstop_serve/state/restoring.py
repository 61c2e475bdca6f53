"""Putting a backup in the place of a live state, without undoing what protects people."""

import contextlib
import math
import shutil
import sqlite3
from collections.abc import Sequence, Set
from pathlib import Path
from typing import NamedTuple

from nextstop.checkins.records import Place
from nextstop.errors import NextstopError
from nextstop.files.atomic import staged
from nextstop.files.checksums import CHECKSUMS
from nextstop.graph import snapshot
from nextstop.graph.erasure.removals import RemovedCheckin
from nextstop.graph.erasure.tombstones import Tombstone, Tombstones
from nextstop.storage import read_model
from nextstop_serve.state.records import DATABASE, DamagedStateError, Records, copy_of, database_copy, explained
from nextstop_serve.state.snapshots import MARK
from nextstop_serve.state.store import CHALLENGER_SNAPSHOT, SNAPSHOT, Writes, held


class Restored(NamedTuple):
    checkins: int
    erasures: int  # that the backup lacked


class _Replaced(NamedTuple):
    """What the state that is being replaced knows, and a backup may not."""

    tombstones: Sequence[Tombstone] = ()
    privacy_rulings: Set[tuple[str, bool]] = frozenset()
    places: Sequence[Place] = ()  # as check-ins described them, and so as private as they have become
    described: Set[str] = frozenset()
    salt: bytes | None = None  # which its backups share
    removals: Sequence[RemovedCheckin] = ()


def restore(backup: Path, state: Path) -> Restored:
    """Make `state` a copy of a backup, less those whom it has erased since. Places that are private stay private."""
    if backup.resolve() == state.resolve():
        raise NextstopError("The backup and the state are one folder. Name the state that is to be replaced.")
    with database_copy(backup) as database:
        writes = Writes(database, backup)
        with explained(state, "restore"), held(state):
            restored = _catch_up(writes, _read_replaced(state))
            shutil.rmtree(state / CHALLENGER_SNAPSHOT, ignore_errors=True)
            with staged(state, [DATABASE]) as stage:
                writes.write_to(stage / DATABASE)
                _retire(state)
            shutil.rmtree(state / SNAPSHOT, ignore_errors=True)
    return restored


def _read_replaced(state: Path) -> _Replaced:
    if (state / DATABASE).exists():
        with contextlib.suppress(DamagedStateError), copy_of(state) as records:
            places = list(records.places()), records.described()
            return _Replaced(records.tombstones(), _privacy_rulings(records), *places, records.salt, records.removals())
    elif not (state / SNAPSHOT).exists():
        return _Replaced()
    # Every erasure writes a snapshot before it is acknowledged. One without checksums is too old to have tombstones.
    with contextlib.suppress(NextstopError):
        if (state / SNAPSHOT / "model" / CHECKSUMS).exists():
            model = read_model(state / SNAPSHOT)
            graph = snapshot.restore(model.snapshot.graph, model.config.graph, model.config.privacy)
            is_ruled = graph.arrays.places["privacy_catalogued"]
            rulings = {(each.poi_id, bool(each.private)) for row, each in graph.descriptions.items() if is_ruled[row]}
            return _Replaced(model.tombstones, rulings)
    raise NextstopError(
        f"The live state in {state} is too damaged to say whom it has erased. Restore into a new folder, and "
        "before you let traffic in, erase again everyone who has asked for it since the backup."
    )


def _privacy_rulings(records: Records) -> Set[tuple[str, bool]]:
    return {edit.poi_id: edit.private for edit in records.edits() if edit.private is not None}.items()


def _catch_up(backup: Writes, replaced: _Replaced) -> Restored:
    known = Tombstones(backup.tombstones())
    missed = Tombstones(stone for stone in replaced.tombstones if stone not in known)
    erased = {user_id for user_id in backup.users() if missed.until_s(user_id) > -math.inf}
    private, in_use = set(filter(missed.has_place, backup.described())), backup.visited_by_others(erased)
    if replaced.salt == backup.salt:
        gone = (private | backup.visited_by_others(())) - in_use - replaced.described
    else:  # which of the other places were personal takes a graph to tell, so they go when a server starts
        gone = private - in_use - backup.added()
    backup.erase(erased, list(missed), gone, private)
    backup.split.replace(None)  # it may have been ended since, and its figures would have a gap
    backup.describe(replaced.places if replaced.salt == backup.salt else ())
    rulings = sorted(replaced.privacy_rulings - _privacy_rulings(backup))
    backup.add_edits([Place(poi_id, private=is_private) for poi_id, is_private in rulings])
    backup.remove(replaced.removals)
    backup.drop_places(backup.described() - replaced.described if replaced.salt == backup.salt else ())
    return Restored(backup.checkins, sum(bool(stone.user_hash) for stone in missed))


def _retire(state: Path) -> None:
    """Leave the old database in one file, and its snapshot unusable. Both still know their erasures."""
    (state / SNAPSHOT / "model" / MARK).unlink(missing_ok=True)
    if (state / DATABASE).exists():
        with contextlib.suppress(sqlite3.DatabaseError), contextlib.closing(sqlite3.connect(state / DATABASE)) as old:
            old.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    for suffix in "-wal", "-shm":
        (state / f"{DATABASE}{suffix}").unlink(missing_ok=True)
