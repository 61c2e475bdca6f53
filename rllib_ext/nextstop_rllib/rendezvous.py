"""Where the learners find each other."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import psutil
import ray
from ray.train.backend import Backend, BackendConfig
from ray.train.torch import TorchConfig
from torch import distributed

from nextstop.cluster.capacity import is_local
from nextstop.cluster.ray_internals import set_learner_backend


@contextlib.contextmanager
def rendezvous() -> Iterator[None]:
    """Make learners that start in this context talk over the network that Ray uses. RLlib has no setting for it.

    On a local Ray they meet through a file, as PyTorch's usual meeting point listens on every interface.
    """
    with contextlib.ExitStack() as stack:
        set_learner_backend(stack, _ThroughFile() if is_local() else _OverRaysNetwork())
        yield


@dataclass
class _OverRaysNetwork(TorchConfig):
    @property
    def backend_cls(self) -> type:
        class OnOneInterface(super().backend_cls):  # type: ignore[misc]
            def on_start(self, worker_group: Any, backend_config: BackendConfig) -> None:
                worker_group.execute(_choose_interface)
                super().on_start(worker_group, backend_config)

        return OnOneInterface


def _choose_interface() -> None:
    """Gloo would take the address of the host's name, which on Debian is 127.0.1.1."""
    for name, addresses in psutil.net_if_addrs().items():
        if any(each.address == ray.util.get_node_ip_address() for each in addresses):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", name)
            os.environ.setdefault("NCCL_SOCKET_IFNAME", f"={name}")


@dataclass
class _ThroughFile(BackendConfig):
    @property
    def backend_cls(self) -> type:
        return _FileRendezvous


class _FileRendezvous(Backend):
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
