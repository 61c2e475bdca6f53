"""A trained model as plain data, and the folder that stores it."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from nextstop.config import Config
from nextstop.discovery.atlas import unfitted
from nextstop.errors import NextstopError
from nextstop.feed.follower import Snapshot
from nextstop.folders import write_private
from nextstop.graph.snapshot import GraphSnapshot
from nextstop.migrations import INPUTS, current_graph, current_settings, current_weights
from nextstop.observation.observer import widths
from nextstop.policy.policy import Policy, Weights
from nextstop.policy.similarity import WordVectors
from nextstop.tensors import write_tensors

FORMAT_VERSION = 2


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

    def policy(self) -> Policy:
        policy = new_policy(self.config)
        policy.set_weights(self.weights)
        return policy

    def write(self, folder: Path) -> None:
        """Make `folder`, for the owner's eyes only, and put the model in it."""
        folder.mkdir(mode=0o700)
        manifest = {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "revision": self.revision,
            "config": self.config.model_dump(mode="json"),
            "inputs": INPUTS if self.config.policy.inputs == "paths" else None,
            "words": list(self.word_vectors),
        }
        tensors = {
            "graph": self.snapshot.graph.arrays,
            "embeddings": self.snapshot.vectors,
            "atlas": self.snapshot.atlas,
            "representation": self.representation,
            "policy": self.weights,
            "words": {"vectors": np.array(list(self.word_vectors.values()), np.float32)},
        }
        for name, arrays in tensors.items():
            write_tensors(folder / f"{name}.safetensors", arrays)
        write_private(folder / "graph.json", json.dumps(self.snapshot.graph.text).encode())
        write_private(folder / "manifest.json", json.dumps(manifest, indent=2).encode())

    @classmethod
    def read(cls, run: str | Path) -> "Model":
        folder = model_folder(run)

        def tensors(name: str) -> dict[str, NDArray]:
            return load_file(folder / f"{name}.safetensors")

        try:
            manifest = json.loads((folder / "manifest.json").read_bytes())
            if (version := manifest["format_version"]) <= FORMAT_VERSION:
                atlas, weights = tensors("atlas") if version >= 2 else unfitted().state(), tensors("policy")
                graph = GraphSnapshot(current_graph(tensors("graph")), json.loads((folder / "graph.json").read_bytes()))
                return cls(
                    name=manifest["name"],
                    revision=manifest["revision"],
                    config=Config.model_validate(current_settings(manifest["config"], version)),
                    snapshot=Snapshot(graph, tensors("embeddings"), atlas),
                    weights=current_weights(weights, manifest["inputs"]) if manifest["inputs"] else weights,
                    representation=tensors("representation"),
                    word_vectors=dict(zip(manifest["words"], tensors("words")["vectors"], strict=True)),
                )
        except (OSError, KeyError, TypeError, ValueError, SafetensorError) as error:
            raise NextstopError(f"The model in {run} cannot be read ({error}). Restore it, or train again.") from None
        raise NextstopError(
            f"The model in {run} has format {manifest['format_version']}, and this Nextstop reads up to "
            f"{FORMAT_VERSION}. Upgrade Nextstop."
        )


def model_folder(run: str | Path) -> Path:
    """Where the model is in a run folder. A `model` folder on its own will do for one."""
    folder = Path(run) / "model" if (Path(run) / "model").is_dir() else Path(run)
    if not (folder / "manifest.json").is_file():
        raise NextstopError(f"{run} is not a run folder. Name one that `nextstop train --out` made.")
    return folder
