"""A disposable copy of the served model, so that a restart replays only what was stored after it."""

import hashlib
import json
import logging
import shutil
from pathlib import Path

from nextstop.errors import NextstopError
from nextstop.folders import write_private
from nextstop.model import Model, model_folder
from nextstop_serve.store import Store

_log = logging.getLogger(__name__)


class Snapshots:
    """A snapshot holds for one run and one live state. Any other, or a damaged one, is thrown away."""

    def __init__(self, state: Path, run: Path, store: Store) -> None:
        self._folder, self._store = state / "snapshot", store
        digest = hashlib.sha256()
        for path in sorted(model_folder(run).glob("*.*")):
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        self._owner = store.hash(digest.hexdigest()).hex()

    def read(self) -> tuple[Model, int] | None:
        """The model, and the number of the last stored row that is in it."""
        try:
            mark = json.loads((self._folder / "model" / "mark.json").read_bytes())
            if mark["owner"] == self._owner and mark["number"] <= self._store.last:
                return Model.read(self._folder), mark["number"]
        except (OSError, ValueError, KeyError, NextstopError):
            pass
        self.discard()
        return None

    def write(self, model: Model, number: int) -> None:
        new, current = self._folder / "new", self._folder / "model"
        try:
            shutil.rmtree(new, ignore_errors=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            model.write(new)
            write_private(new / "mark.json", json.dumps({"owner": self._owner, "number": number}).encode())
            shutil.rmtree(current, ignore_errors=True)
            new.rename(current)
        except OSError as error:
            shutil.rmtree(new, ignore_errors=True)
            _log.warning("No snapshot was written, so the next start is slower: %s", error.strerror)

    def discard(self) -> None:
        if self._folder.exists():
            shutil.rmtree(self._folder)
