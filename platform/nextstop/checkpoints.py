"""What an unfinished run keeps in its folder, so that it can go on as if it had never stopped."""

import contextlib
import json
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from nextstop.checksums import add_checksums, verify
from nextstop.config import Config, differences
from nextstop.errors import NextstopError
from nextstop.folders import CHECKPOINTS, check_run_folder, checkpoints_in, flush, locked, write_private
from nextstop.migrations import current_learning
from nextstop.model import Model
from nextstop.policy.similarity import WordVectors
from nextstop.tensors import Tensors, write_tensors

FORMAT_VERSION = 2
_FILES = "learning.safetensors", "checkpoint.json"  # beside the model
_MAY_CHANGE = {"runners", "learners", "gpus_per_learner", "graph_gpus", "checkpoint_s"}
_TIME_SHARE = 0.05  # the most of a run's time that saving may take
_REMEDY = "start afresh with --force in place of --resume"


class Checkpoint(NamedTuple):
    model: Model
    learning: Tensors  # the replay memory with its priorities, and the optimisers' moments
    scores: dict[str, Any]  # of the predictions so far; fit for JSON

    @property
    def position(self) -> int:
        return self.model.snapshot.graph.text["position"]


class Checkpoints:
    """A checkpoint gets its name only once it is whole on disk, and the one before goes only after that."""

    def __init__(self, out: Path, checkins_digest: str, every_s: float | None) -> None:
        self._out, self._folder, self._digest, self._every_s = out, out / CHECKPOINTS, checkins_digest, every_s
        self._saved_at, self._took_s = time.monotonic(), 0.0

    def latest(self, config: Config, word_vectors: WordVectors) -> Checkpoint | None:
        """If there is one, it must be of these check-ins, settings and word vectors."""
        if not (saved := checkpoints_in(self._out)):
            return None
        try:
            manifest = json.loads((saved[-1] / "checkpoint.json").read_bytes())
            if manifest["format_version"] > FORMAT_VERSION:
                raise NextstopError(f"A later Nextstop began the run in {self._out}. Upgrade, or {_REMEDY}.")
            verify(saved[-1], _FILES, required=manifest["format_version"] >= 2)
            found = Checkpoint(Model.read(saved[-1]), _learning(saved[-1]), manifest["scores"])
        except (OSError, KeyError, ValueError, SafetensorError) as error:
            raise NextstopError(f"{saved[-1]} cannot be read ({error}). Restore it, or {_REMEDY}.") from None
        had = [f"{key}={value}" for key, value in differences(found.model.config, config) if key not in _MAY_CHANGE]
        had += ["other check-ins"] * (manifest["checkins"] != self._digest)
        had += ["other word vectors"] * (not _are_alike(found.model.word_vectors, word_vectors))
        if had:
            raise NextstopError(
                f"The run in {self._out} had {', '.join(had)}. Repeat the command that began it, or {_REMEDY}."
            )
        return found

    @property
    def is_due(self) -> bool:
        waited_s = time.monotonic() - self._saved_at
        return self._every_s is not None and waited_s >= max(self._every_s, self._took_s / _TIME_SHARE)

    def save(self, take: Callable[[], Checkpoint]) -> None:
        started, checkpoint, draft = time.monotonic(), take(), self._folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        checkpoint.model.write(draft / "model")
        write_tensors(draft / "learning.safetensors", checkpoint.learning)
        manifest = {"format_version": FORMAT_VERSION, "checkins": self._digest, "scores": checkpoint.scores}
        write_private(draft / "checkpoint.json", json.dumps(manifest).encode())
        add_checksums(draft, _FILES)
        flush(draft / "model", draft)
        draft.rename(self._folder / f"at-{checkpoint.position:012}")
        flush(self._folder)
        for earlier in checkpoints_in(self._out)[:-1]:
            shutil.rmtree(earlier)
        self._saved_at = time.monotonic()
        self._took_s = self._saved_at - started

    def predictions_from(self, position: int) -> Path:
        """The file for the predictions between a checkpoint and the next."""
        return self._folder / f"predictions-{position:012}.parquet"

    @property
    def predictions(self) -> list[Path]:
        return sorted(self._folder.glob("predictions-*.parquet"))

    def clear(self) -> None:
        for saved in checkpoints_in(self._out):  # first, so that none outlasts its predictions
            saved.rename(saved.with_name(f"former-{saved.name}"))
        shutil.rmtree(self._folder, ignore_errors=True)


@contextlib.contextmanager
def open_checkpoints(out: Path, digest: str, every_s: float | None, resume: bool, force: bool) -> Iterator[Checkpoints]:
    """Hold a run folder against other commands. Its checkpoints go when all ends well, and else the last one stays."""
    check_run_folder(out, resume, force)
    with locked(out, "A run is training"):
        checkpoints = Checkpoints(out, digest, every_s)
        if not (resume and checkpoints_in(out)):
            checkpoints.clear()
        (out / CHECKPOINTS).mkdir(mode=0o700, exist_ok=True)
        try:
            yield checkpoints
        except BaseException:
            shutil.rmtree(out / CHECKPOINTS / "draft", ignore_errors=True)
            if not checkpoints_in(out):
                checkpoints.clear()
            raise
        checkpoints.clear()


def _learning(checkpoint: Path) -> Tensors:
    learning = load_file(checkpoint / "learning.safetensors")
    inputs = json.loads((checkpoint / "model" / "manifest.json").read_bytes())["inputs"]
    return current_learning(learning, inputs) if inputs else learning


def _are_alike(a: WordVectors, b: WordVectors) -> bool:
    return a.keys() == b.keys() and all(np.array_equal(a[word], b[word]) for word in a)
