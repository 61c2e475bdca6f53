"""A copy of the served model: it holds what was learned online, and spares a restart most of the replay."""

import json
import logging
import shutil
from pathlib import Path

from nextstop.errors import NextstopError
from nextstop.files.atomic import recover, staged, write_private
from nextstop.files.checksums import add_checksums, verify
from nextstop.graph.erasure.tombstones import hashed
from nextstop.learning import Model
from nextstop.storage import read_model, write_model
from nextstop_serve.state.store import Store

MARK = "mark.json"
_log = logging.getLogger(__name__)


class Snapshots:
    """A snapshot holds for one run and one live state. Any other, or a damaged one, is thrown away."""

    def __init__(self, folder: Path, run_id: str, store: Store) -> None:
        self._folder, self._store, self._owner = folder, store, hashed(run_id, store.salt).hex()

    def read(self) -> tuple[Model, int] | None:
        """Return the model, and the number of the last stored row that is in it."""
        if not self._folder.exists():
            return None
        try:
            recover(self._folder)
            shutil.rmtree(self._folder / "new", ignore_errors=True)  # where 0.2.0 left a write that was cut off
            verify(self._folder / "model", [MARK], required=False)
            mark = json.loads((self._folder / "model" / MARK).read_bytes())
            if mark["owner"] == self._owner and mark["number"] <= self._store.last:
                return read_model(self._folder), mark["number"]
        except (OSError, ValueError, KeyError, TypeError, NextstopError):
            _log.warning("The snapshot is damaged, so learning begins again from the run's weights.")
        self.discard()
        return None

    def write(self, model: Model) -> bool:
        """Replace the snapshot, and return whether that worked. Whenever the process dies, there is a whole one.

        It leaves out lists, so that the database has the only copy for an expiry to delete.
        """
        model = model.with_feedback(model.snapshot.feedback._replace(lists=()))
        number = self._store.last
        try:
            with staged(self._folder, ["model"]) as stage:
                write_model(model, stage / "model")
                write_private(stage / "model" / MARK, json.dumps({"owner": self._owner, "number": number}).encode())
                add_checksums(stage / "model", [MARK])
        except (OSError, NextstopError) as error:
            _log.warning("No snapshot was written, so the next start is slower: %s", error)
            return False
        return True

    def discard(self) -> None:
        if self._folder.exists():
            shutil.rmtree(self._folder)
