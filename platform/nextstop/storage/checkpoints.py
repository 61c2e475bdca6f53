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

from nextstop.config import Config, differences
from nextstop.errors import NextstopError
from nextstop.files.atomic import locked, recover, staged, write_private
from nextstop.files.checksums import add_checksums, verify
from nextstop.files.result_folders import CHECKPOINTS, check_run_folder, checkpoints_in
from nextstop.files.tensors import Tensors, write_tensors
from nextstop.learning import Model
from nextstop.policy import WordVectors
from nextstop.storage.migrations import EARLIER_HEAD, current_learning, with_current_replay
from nextstop.storage.model_files import read_model, write_model

FORMAT_VERSION = 2
_FILES = "learning.safetensors", "checkpoint.json"  # beside the model
_MAY_CHANGE = {"runners", "learners", "gpus_per_learner", "graph_gpus", "checkpoint_s"}
_TIME_SHARE = 0.05  # the most of a run's time that saving may take
_REMEDY = "start afresh with --force in place of --resume"


class Checkpoint(NamedTuple):
    model: Model
    learning: Tensors  # the replay buffer with its priorities, and the optimisers' moments
    scores: dict[str, Any]  # of the predictions so far; fit for JSON

    @property
    def position(self) -> int:
        return self.model.snapshot.graph.text["position"]


def write_checkpoint(checkpoint: Checkpoint, folder: Path, checkins_digest: str) -> None:
    """Make `folder`, for the owner's eyes only, and put a checkpoint in it. None of it is pickled."""
    folder.mkdir(mode=0o700)
    write_model(checkpoint.model, folder / "model")
    write_tensors(folder / "learning.safetensors", checkpoint.learning)
    manifest = {"format_version": FORMAT_VERSION, "checkins": checkins_digest, "scores": checkpoint.scores}
    write_private(folder / "checkpoint.json", json.dumps(manifest).encode())
    add_checksums(folder, _FILES)


def read_checkpoint(folder: Path, checkins_digest: str, config: Config, words: WordVectors, remedy: str) -> Checkpoint:
    """Return a checkpoint, which must be of these check-ins, settings and word vectors. `remedy` ends a refusal."""
    try:
        manifest = json.loads((folder / "checkpoint.json").read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise ValueError("a later Nextstop wrote it, so upgrade")
        verify(folder, _FILES, required=manifest["format_version"] >= 2)
        model = read_model(folder)
        found = Checkpoint(model, with_current_replay(_learning(folder), model.config), manifest["scores"])
    except (OSError, KeyError, ValueError, SafetensorError) as error:
        raise NextstopError(f"{folder} cannot be read ({error}). Restore it, or {remedy}.") from None
    had = [f"{key}={value}" for key, value in differences(found.model.config, config) if key not in _MAY_CHANGE]
    had += ["other check-ins"] * (manifest["checkins"] != checkins_digest)
    had += ["other word vectors"] * (not _are_alike(found.model.word_vectors, words))
    if had:
        raise NextstopError(f"The run in {folder} had {', '.join(had)}. Repeat the command that began it, or {remedy}.")
    return found


class Checkpoints:
    """A run's checkpoints. Each gets its name once it is whole on disk, and only then does the one before go."""

    def __init__(self, out: Path, checkins_digest: str, every_s: float | None) -> None:
        self._out, self._folder, self._digest, self._every_s = out, out / CHECKPOINTS, checkins_digest, every_s
        self._saved_at, self._took_s = time.monotonic(), 0.0

    def latest(self, config: Config, word_vectors: WordVectors) -> Checkpoint | None:
        """Return the latest checkpoint, if there is one. Go on with its model's `policy` settings."""
        if not (saved := checkpoints_in(self._out)):
            return None
        with contextlib.suppress(OSError, KeyError, ValueError):  # `read_checkpoint` says what is wrong
            if "activation" not in _model_manifest(saved[-1])["config"]["policy"]:
                config = config.model_copy(update={"policy": config.policy.model_copy(update=EARLIER_HEAD)})
        return read_checkpoint(saved[-1], self._digest, config, word_vectors, _REMEDY)

    @property
    def is_due(self) -> bool:
        waited_s = time.monotonic() - self._saved_at
        return self._every_s is not None and waited_s >= max(self._every_s, self._took_s / _TIME_SHARE)

    def save(self, take: Callable[[], Checkpoint]) -> None:
        """Store what `take` gives. The time that this takes decides when the next is due."""
        started, checkpoint = time.monotonic(), take()
        recover(self._folder)
        with staged(self._folder, [name := f"at-{checkpoint.position:012}"]) as stage:
            write_checkpoint(checkpoint, stage / name, self._digest)
        for earlier in checkpoints_in(self._out)[:-1]:
            shutil.rmtree(earlier)
        self._saved_at = time.monotonic()
        self._took_s = self._saved_at - started

    def predictions_from(self, position: int) -> Path:
        """Return the file for the predictions between a checkpoint and the next."""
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
            if not checkpoints_in(out):
                checkpoints.clear()
            raise
        checkpoints.clear()


def _learning(checkpoint: Path) -> Tensors:
    learning = load_file(checkpoint / "learning.safetensors")
    inputs = _model_manifest(checkpoint)["inputs"]
    return current_learning(learning, inputs) if inputs else learning


def _model_manifest(checkpoint: Path) -> dict[str, Any]:
    return json.loads((checkpoint / "model" / "manifest.json").read_bytes())


def _are_alike(a: WordVectors, b: WordVectors) -> bool:
    return a.keys() == b.keys() and all(np.array_equal(a[word], b[word]) for word in a)
