"""A trained model as plain data, and the folder that stores it."""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from nextstop.checksums import CHECKSUMS, add_checksums, checksum, verify
from nextstop.config import Config
from nextstop.discovery.atlas import unfitted
from nextstop.errors import NextstopError
from nextstop.feed.follower import Snapshot
from nextstop.feed.tombstones import Tombstone
from nextstop.folders import write_private
from nextstop.graph.snapshot import GraphSnapshot
from nextstop.migrations import INPUTS, check_finite, current_settings, current_snapshot, current_weights
from nextstop.observation.observer import widths
from nextstop.policy.policy import Policy, Weights
from nextstop.policy.similarity import WordVectors
from nextstop.tensors import write_tensors

FORMAT_VERSION = 3
_MANIFEST = "manifest.json"
_TENSORS = "graph", "embeddings", "atlas", "representation", "policy", "words"
_DATA = (*(f"{name}.safetensors" for name in _TENSORS), "graph.json")


def new_policy(config: Config) -> Policy:
    return Policy(config.policy, config.seed, widths(config.policy.inputs, config.representation.dimensions))


@dataclass(frozen=True)
class Model:
    name: str  # of the run that trained it
    revision: int  # rounds of learning since then
    config: Config
    snapshot: Snapshot
    weights: Weights
    representation: dict[str, NDArray[np.float32]]
    word_vectors: WordVectors
    tombstones: tuple[Tombstone, ...] = ()  # of those who were erased from it
    run_id: str = ""  # it gets one when it is written, and keeps it only through `forget`

    def policy(self) -> Policy:
        policy = new_policy(self.config)
        policy.set_weights(self.weights)
        return policy

    def write(self, folder: Path) -> None:
        """Make `folder`, for the owner's eyes only, and put the model in it."""
        folder.mkdir(mode=0o700)
        tensors = (
            self.snapshot.graph.arrays,
            self.snapshot.vectors,
            self.snapshot.atlas,
            self.representation,
            self.weights,
            {"vectors": np.array(list(self.word_vectors.values()), np.float32)},
        )
        for name, arrays in zip(_TENSORS, tensors, strict=True):
            write_tensors(folder / f"{name}.safetensors", arrays)
        write_private(folder / "graph.json", json.dumps(self.snapshot.graph.text).encode())
        add_checksums(folder, _DATA)
        manifest = {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "revision": self.revision,
            "config": self.config.model_dump(mode="json"),
            "inputs": INPUTS if self.config.policy.inputs == "paths" else None,
            "words": list(self.word_vectors),
            "tombstones": [stone.to_json() for stone in self.tombstones],
        }
        content = checksum(folder / CHECKSUMS) + json.dumps(manifest)
        manifest["run_id"] = self.run_id or hashlib.sha256(content.encode()).hexdigest()
        write_private(folder / _MANIFEST, json.dumps(manifest, indent=2).encode())
        add_checksums(folder, [_MANIFEST])

    @classmethod
    def read(cls, run: str | Path) -> "Model":
        """Open a run's model, of this format or an earlier one."""
        with _manifest_of(run) as (folder, manifest):

            def tensors(name: str) -> dict[str, NDArray]:
                return load_file(folder / f"{name}.safetensors")

            verify(folder, _DATA, required=(version := manifest["format_version"]) >= 3)
            config, weights = Config.model_validate(current_settings(manifest["config"], version)), tensors("policy")
            graph = GraphSnapshot(tensors("graph"), json.loads((folder / "graph.json").read_bytes()))
            snapshot = Snapshot(graph, tensors("embeddings"), tensors("atlas") if version >= 2 else unfitted().state())
            representation = tensors("representation")
            if version < 3:
                check_finite(weights, representation, snapshot.vectors, snapshot.atlas, graph.arrays)
                snapshot = current_snapshot(snapshot, config)
            run_id, tombstones = _identity(folder, manifest)
            return cls(
                name=manifest["name"],
                revision=manifest["revision"],
                config=config,
                snapshot=snapshot,
                weights=current_weights(weights, manifest["inputs"]) if manifest["inputs"] else weights,
                representation=representation,
                word_vectors=dict(zip(manifest["words"], tensors("words")["vectors"], strict=True)),
                tombstones=tombstones,
                run_id=run_id,
            )


def identity_of(run: str | Path) -> tuple[str, tuple[Tombstone, ...]]:
    """Return a stored model's `run_id` and `tombstones`, without loading the rest."""
    with _manifest_of(run) as (folder, manifest):
        return _identity(folder, manifest)


def _identity(folder: Path, manifest: dict[str, Any]) -> tuple[str, tuple[Tombstone, ...]]:
    if manifest["format_version"] < 3:
        return checksum(*sorted(folder.glob("*.*"))), ()
    return manifest["run_id"], tuple(map(Tombstone.from_json, manifest["tombstones"]))


@contextlib.contextmanager
def _manifest_of(run: str | Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Within it, a fault in the files becomes an error that users can read."""
    folder = model_folder(run)
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        if (version := manifest["format_version"]) <= FORMAT_VERSION:
            verify(folder, [_MANIFEST], required=version >= 3)
            yield folder, manifest
            return
    except (OSError, LookupError, TypeError, ValueError, SafetensorError) as error:
        raise NextstopError(f"The model in {run} cannot be read ({error}). Restore it, or train again.") from None
    raise NextstopError(
        f"The model in {run} has format {version}, and this Nextstop reads up to {FORMAT_VERSION}. Upgrade Nextstop."
    )


def model_folder(run: str | Path) -> Path:
    """Where the model is in a run folder. A `model` folder on its own will do for one."""
    folder = Path(run) / "model" if (Path(run) / "model").is_dir() else Path(run)
    if not (folder / _MANIFEST).is_file():
        raise NextstopError(f"{run} is not a run folder. Name one that `nextstop train --out` made.")
    return folder
