"""The one function that starts Ray."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from nextstop.cluster.joining import joined
from nextstop.cluster.local import local_ray
from nextstop.cluster.quiet import logging_to


@contextlib.contextmanager
def ray_session(address: str | None = None, *, cpus: int | None = None, log: Path | None = None) -> Iterator[None]:
    """Use the Ray that this process is already in, join the one at `address`, or else run a private local one.

    `address` defaults to RAY_ADDRESS. A local Ray has `cpus` CPUs, or with None the machine's. Ray's own messages go
    to `log`. If a Ray that was started or joined here dies, the block is interrupted and raises `RayLostError`.
    """
    import ray

    with logging_to(log):
        if ray.is_initialized():
            yield
        else:
            with joined(cluster, log) if (cluster := cluster_address(address)) else local_ray(cpus, log):
                yield


def cluster_address(address: str | None) -> str | None:
    """Return the cluster to join, or None. As in Ray, `local` overrides RAY_ADDRESS and `auto` yields to it."""
    if address in (None, "", "auto"):
        address = os.environ.get("RAY_ADDRESS") or address
    return None if address in ("", "local") else address
