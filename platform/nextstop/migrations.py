"""Bringing what an earlier release stored up to date. A migrated model gives the answers that it gave."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextstop.observation.facts import FEATURE_NAMES, STATE_NAMES
from nextstop.policy.policy import Weights
from nextstop.tensors import Tensors

INPUTS = {"state": list(STATE_NAMES), "features": list(FEATURE_NAMES)}


def current_settings(config: dict[str, Any], format_version: int) -> dict[str, Any]:
    """Where a new setting's default is not what older models did, say what they did."""
    if format_version < 2:
        config = config | {"discovery": {"enabled": False}, "candidates": config["candidates"] | {"discovery": 0}}
    return config


def current_graph(arrays: Tensors) -> Tensors:
    """Format 1 repeats a list's key for each of its members."""
    if "edges.key" in arrays:
        keys, lengths = np.unique(arrays.pop("edges.key"), return_counts=True)
        arrays |= {"lists.keys": keys, "lists.lengths": lengths.astype(np.int32)}
        arrays |= {"lists.members": arrays.pop("edges.member"), "lists.counts": arrays.pop("edges.count")}
    return arrays


def current_weights(weights: Weights, inputs: dict[str, list[str]]) -> Weights:
    """Match a policy's inputs by name. Those that it was trained without get no weight."""
    weights = dict(weights)
    for layer in INPUTS:
        for key, stored in weights.items():
            if key.endswith((f".{layer}.weight", f".{layer}.mean", f".{layer}.variance")):
                weights[key] = _by_name(stored, inputs[layer], INPUTS[layer], missing=key.endswith("variance"))
    return weights


def current_learning(learning: Tensors, inputs: dict[str, list[str]]) -> Tensors:
    """The same for a checkpoint's replay memory, and the optimiser's moments of the first and the third parameter."""
    learning = dict(learning)
    for layer, parameter in ("state", 0), ("features", 2):
        keys = {f"replay/rows/{layer}", f"policy/{parameter}.exp_avg", f"policy/{parameter}.exp_avg_sq"}
        for key in keys & learning.keys():
            learning[key] = _by_name(learning[key], inputs[layer], INPUTS[layer], missing=0)
    return learning


def _by_name(stored: NDArray, had: list[str], names: list[str], missing: float) -> NDArray:
    if had == names:
        return stored
    if unknown := set(had) - set(names):
        raise ValueError(f"its policy takes other features, such as {min(unknown)}")
    current = np.full((*stored.shape[:-1], len(names)), missing, stored.dtype)
    current[..., [names.index(name) for name in had]] = stored
    return current
