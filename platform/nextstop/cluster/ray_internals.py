"""Every use of Ray's private names, each with its reason. Ray is pinned, and a test fails if one of them changes."""

import contextlib
import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nextstop.cluster.overrides import swap

ON_THE_HEAD = {"node:__internal_head__": 0.001}  # as a resource. No public name tells the head from other nodes
LOGGERS = "ray._common", "ray._private"  # they add handlers of their own, and would write to the terminal


def cpus_here() -> int:
    """Return the CPUs that a local Ray would have. `os.cpu_count` ignores a container's quota."""
    from ray._private.utils import get_num_cpus

    return max(1, get_num_cpus(override_docker_cpu_warning=True))


def reread_environment(stack: contextlib.ExitStack) -> None:
    """Until the stack closes, bind loopback and use the new token. Ray read both settings at its import."""
    from ray._private import ray_constants
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    swap(stack, ray_constants, ENABLE_RAY_CLUSTER=False)
    stack.callback(AuthenticationTokenLoader.instance().reset_cache)
    AuthenticationTokenLoader.instance().reset_cache()


def local_options(folder: Path) -> dict[str, str]:
    """Return the option of `ray.init` that puts its files in a folder of ours. Its own is open to every user."""
    return {"_temp_dir": str(folder)}


def raylet_pid_override() -> dict[str, str]:
    """Return the environment in which a failed call to a dead raylet raises, so that the cause can be told.

    Ray's core would exit without a word on finding that process gone. The raylet gives its workers the true id.
    """
    return {"RAY_RAYLET_PID": str(os.getpid())}


def started_pids() -> set[int]:
    """Return the processes that `ray.init` started. `ray.shutdown` does not wait for their workers."""
    from ray._private import worker

    started = worker._global_node.all_processes.values() if worker._global_node else ()
    return {each.process.pid for kind in started for each in kind}


def log_worker_output(stack: contextlib.ExitStack) -> None:
    """Until the stack closes, log the news of a lost worker. Ray prints it to standard output whatever it is told."""
    from ray._private import worker

    def log_lines(data: dict[str, Any], ignore_prefix: bool) -> None:
        logging.getLogger("ray").warning("\n".join(data["lines"]))

    swap(stack, worker, print_to_stdstream=log_lines)


def running_address() -> str:
    """Return what `auto` stands for, or raise `ConnectionError`. `ray.init` would try a stale address for minutes."""
    from ray._private import services

    return services.canonicalize_bootstrap_address("auto")


def check_head(address: str, patience_s: int) -> Callable[[], object]:
    """Raise soon unless a GCS answers. Return a check that raises `RuntimeError` unless this machine is its node.

    `ray.init` would retry either mistake for minutes.
    """
    import grpc
    from ray._private import grpc_utils, ray_constants, services
    from ray._raylet import GcsClient  # type: ignore[attr-defined]

    with grpc_utils.init_grpc_channel(address, ray_constants.GLOBAL_GRPC_OPTIONS) as channel:
        grpc.channel_ready_future(channel).result(patience_s)  # the dashboard, say, speaks no gRPC
        head = GcsClient(address=address)
    return lambda: services.get_node_to_connect_for_driver(head, timeout_seconds=patience_s)


def cluster_status(address: str, patience_s: int) -> Any:
    """Return what is waiting for room, and the autoscaler's launches and failures. `ray status` gives only text."""
    from ray.autoscaler.v2.sdk import get_cluster_status

    return get_cluster_status(address, patience_s)


def set_learner_backend(stack: contextlib.ExitStack, backend_config: object) -> None:
    """Until the stack closes, let new learners meet through that backend. RLlib has no setting for it."""
    from ray.rllib.core.learner import learner_group

    swap(stack, learner_group, _get_backend_config=lambda learner_class: backend_config)


class OptionalLogdir:
    """For a Tune trainable whose config may turn `tensorboard` off. Each would leave a folder in the user's home."""

    config: Any

    def _setup_logdir(self) -> None:
        if self.config.tensorboard or vars(self)["_storage"]:
            super()._setup_logdir()  # type: ignore[misc]
        else:
            self._logdir = tempfile.gettempdir()


def serve_address() -> tuple[str, int] | None:
    """Return the host and port of the cluster's Serve, or None if none runs. `serve.status` does not have them."""
    from ray.serve.context import _get_global_client

    client = _get_global_client(raise_if_no_controller_running=False)
    return client and (client.http_config.host, client.http_config.port)


def serve_variable(name: str) -> str | None:
    """Return a variable from the environment of Serve's controller, which its proxies inherit."""
    import ray
    from ray.serve.context import _get_global_client

    return ray.get(_get_global_client()._controller.__ray_call__.remote(lambda _: os.environ.get(name)))


def serve_reporter() -> Callable[[float | None], Any]:
    """Return a function that gets Serve's details within some seconds. `serve.status` has few, and no time limit."""
    import ray
    from ray.serve.context import _get_global_client
    from ray.serve.schema import ServeInstanceDetails

    ask = _get_global_client()._controller.get_serve_instance_details
    return lambda timeout_s: ServeInstanceDetails(**ray.get(ask.remote(), timeout=timeout_s))


def by_reference(handle: Any, method: str) -> Callable[[], Any]:
    """Return a call of a deployment's method through Ray's object store. Serve's own gRPC cannot carry an actor."""
    return handle.options(method_name=method, _by_reference=True).remote
