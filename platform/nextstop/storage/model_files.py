"""The folder that stores a model, and the run folder around it."""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from nextstop.config import Config
from nextstop.discovery.atlas import unfitted
from nextstop.errors import NextstopError
from nextstop.feedback import GivenList, RerankerState
from nextstop.files.atomic import staged, write_private
from nextstop.files.checksums import CHECKSUMS, add_checksums, checksum, verify
from nextstop.files.result_folders import RUN_FILES, check_free
from nextstop.files.tensors import write_tensors
from nextstop.graph.erasure.tombstones import Tombstone
from nextstop.graph.snapshot import GraphSnapshot
from nextstop.learning import Model, Snapshot
from nextstop.storage.list_files import read_lists, write_lists
from nextstop.storage.migrations import (
    INPUTS,
    check_finite,
    current_settings,
    current_snapshot,
    current_weights,
    with_miss_head,
)

FORMAT_VERSION = 4
_MANIFEST = "manifest.json"
_TENSORS = "graph", "embeddings", "atlas", "representation", "policy", "words"
_DATA = (*(f"{name}.safetensors" for name in _TENSORS), "graph.json")
_OF_FEEDBACK = "feedback.safetensors", "engagement.parquet", "given_lists.parquet"


@contextlib.contextmanager
def staged_run(model: Model, out: Path, force: bool) -> Iterator[Path]:
    """Write a run folder with a model and its settings. It is given meanwhile, for reports to be added."""
    check_free(out, RUN_FILES, force)
    with staged(out, RUN_FILES) as stage:
        write_model(model, stage / "model")
        write_private(stage / "config.yaml", model.config.to_yaml().encode())
        yield stage


def write_model(model: Model, folder: Path) -> None:
    """Make `folder`, for the owner's eyes only, and put the model in it."""
    folder.mkdir(mode=0o700)
    tensors = (
        model.snapshot.graph.arrays,
        model.snapshot.embeddings,
        model.snapshot.atlas,
        model.representation,
        model.weights,
        {"vectors": np.array(list(model.word_vectors.values()), np.float32)},
    )
    for name, arrays in zip(_TENSORS, tensors, strict=True):
        write_tensors(folder / f"{name}.safetensors", arrays)
    write_private(folder / "graph.json", json.dumps(model.snapshot.graph.text).encode())
    write_tensors(folder / "feedback.safetensors", model.snapshot.feedback.weights or {})
    write_lists(folder / "engagement.parquet", model.snapshot.feedback.lists)
    write_lists(folder / "given_lists.parquet", model.given_lists)
    add_checksums(folder, _DATA + _OF_FEEDBACK)
    manifest = {
        "format_version": FORMAT_VERSION,
        "name": model.name,
        "revision": model.revision,
        "config": model.config.model_dump(mode="json"),
        "inputs": INPUTS if model.config.policy.inputs == "paths" else None,
        "words": list(model.word_vectors),
        "tombstones": [stone.to_json() for stone in model.tombstones],
    }
    content = checksum(folder / CHECKSUMS) + json.dumps(manifest)
    manifest["run_id"] = model.run_id or hashlib.sha256(content.encode()).hexdigest()
    write_private(folder / _MANIFEST, json.dumps(manifest, indent=2).encode())
    add_checksums(folder, [_MANIFEST])


def read_model(run: str | Path) -> Model:
    """Open a run's model, of this format or an earlier one."""
    with _manifest_of(run) as (folder, manifest):

        def tensors(name: str) -> dict[str, NDArray]:
            return load_file(folder / f"{name}.safetensors")

        def lists(name: str) -> tuple[GivenList, ...]:
            return read_lists(folder / f"{name}.parquet") if version >= 4 else ()

        version = manifest["format_version"]
        verify(folder, _DATA + _OF_FEEDBACK * (version >= 4), required=version >= 3)
        config, weights = Config.model_validate(current_settings(manifest["config"], version)), tensors("policy")
        graph = GraphSnapshot(tensors("graph"), json.loads((folder / "graph.json").read_bytes()))
        atlas = tensors("atlas") if version >= 2 else unfitted().state()
        feedback = RerankerState(lists("engagement"), (version >= 4 and tensors("feedback")) or None)
        snapshot = Snapshot(graph, tensors("embeddings"), atlas, feedback)
        representation = tensors("representation")
        if version < 3:
            check_finite(weights, representation, snapshot.embeddings, snapshot.atlas, graph.arrays)
            snapshot = current_snapshot(snapshot, config)
        weights = current_weights(weights, manifest["inputs"]) if manifest["inputs"] else weights
        run_id, tombstones = _identity(folder, manifest)
        return Model(
            name=manifest["name"],
            revision=manifest["revision"],
            config=config,
            snapshot=snapshot,
            weights=weights if version >= 3 else with_miss_head(weights, config),
            representation=representation,
            word_vectors=dict(zip(manifest["words"], tensors("words")["vectors"], strict=True)),
            tombstones=tombstones,
            run_id=run_id,
            given_lists=lists("given_lists"),
        )


def identity_of(run: str | Path) -> tuple[str, tuple[Tombstone, ...]]:
    """Return a stored model's `run_id` and `tombstones`, without loading the rest."""
    with _manifest_of(run) as (folder, manifest):
        return _identity(folder, manifest)


def engagement_of(run: str | Path) -> tuple[GivenList, ...]:
    """Return a stored model's lists with feedback, without loading the rest."""
    with _manifest_of(run) as (folder, manifest):
        return read_lists(folder / "engagement.parquet") if manifest["format_version"] >= 4 else ()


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
    """Return where the model is in a run folder. A `model` folder on its own will do for one."""
    folder = Path(run) / "model" if (Path(run) / "model").is_dir() else Path(run)
    if not (folder / _MANIFEST).is_file():
        raise NextstopError(f"{run} is not a run folder. Name one that `nextstop train --out` made.")
    return folder
