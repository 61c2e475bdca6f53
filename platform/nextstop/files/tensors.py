"""Named arrays in a file."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import save_file

Tensors = dict[str, NDArray]


def write_tensors(path: Path, tensors: Tensors) -> None:
    """Straight from the arrays, with no copy in memory. The folder must be private."""
    try:
        save_file({name: np.require(array, requirements="C") for name, array in tensors.items()}, path)
    except SafetensorError as error:
        raise OSError(str(error)) from None
    path.chmod(0o600)


def nested(parts: Mapping[str, Tensors]) -> Tensors:
    return {f"{part}/{name}": array for part, tensors in parts.items() for name, array in tensors.items()}


def part_of(tensors: Tensors, part: str) -> Tensors:
    """Return what `nested` took under that name."""
    return {name.removeprefix(f"{part}/"): array for name, array in tensors.items() if name.startswith(f"{part}/")}
