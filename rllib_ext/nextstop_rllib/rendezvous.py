"""Where the learners of a local Ray find each other."""

import contextlib
import ipaddress
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import ray
from ray.train.backend import Backend, BackendConfig
from torch import distributed

from nextstop.cluster.ray_internals import set_learner_backend


@contextlib.contextmanager
def meeting_privately() -> Iterator[None]:
    """Make learners that start in this context on a local Ray meet through a file, and talk over loopback.

    PyTorch's usual meeting point listens on every interface and asks no password, and RLlib has no setting for it.
    """
    with contextlib.ExitStack() as stack:
        if ipaddress.ip_address(ray.util.get_node_ip_address()).is_loopback:
            set_learner_backend(stack, _ThroughFile())
        yield


@dataclass
class _ThroughFile(BackendConfig):
    @property
    def backend_cls(self) -> type:
        return _Meeting


class _Meeting(Backend):
    def on_start(self, worker_group: Any, backend_config: BackendConfig) -> None:
        backend = "nccl" if worker_group.get_resources_per_worker().get("GPU") else "gloo"
        self._folder, count = tempfile.TemporaryDirectory(), len(worker_group)
        arguments = backend, f"file://{self._folder.name}/meeting", count
        ray.get([worker_group.execute_single_async(rank, _join, *arguments, rank) for rank in range(count)])

    def on_shutdown(self, worker_group: Any, backend_config: BackendConfig) -> None:
        self._folder.cleanup()


def _join(backend: str, url: str, count: int, rank: int) -> None:
    os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
    distributed.init_process_group(backend, url, world_size=count, rank=rank)
