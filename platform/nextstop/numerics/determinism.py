"""Making torch give the same numbers on any machine, and leaving the caller's torch as it was."""

import contextlib
from collections.abc import Iterator

import numpy as np
import torch


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Learn on one core. The matrices are too small to gain from more, and sums then add up alike on any machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextlib.contextmanager
def seeded(seed: int | np.random.Generator) -> Iterator[None]:
    """Seed layers and dropout, which take no generator. `torch.manual_seed` would reseed every GPU too."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed if isinstance(seed, int) else int(seed.integers(2**63)))
        yield
