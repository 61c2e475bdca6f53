"""The one function that starts Ray."""

import contextlib
import logging
import os
import secrets
import site
import socket
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from nextstop.errors import NextstopError

_JOIN_PATIENCE_S = 5


@contextlib.contextmanager
def ray_session(address: str | None = None, *, cpus: int | None = 2, log: Path | None = None) -> Iterator[None]:
    """Use the Ray that this process is already in, join the one at `address`, or else run a private local one.

    `address` defaults to RAY_ADDRESS. A local Ray has `cpus` CPUs, or with None the machine's. Ray's own messages go
    to `log`.
    """
    import ray

    with _quiet(log):
        if ray.is_initialized():
            yield
        else:
            with _joined(cluster) if (cluster := cluster_address(address)) else _local(cpus, log):
                yield


def cluster_address(address: str | None) -> str | None:
    """The cluster to join, or None. As in Ray, `local` overrides RAY_ADDRESS and `auto` yields to it."""
    if address in (None, "", "auto"):
        address = os.environ.get("RAY_ADDRESS") or address
    return None if address in ("", "local") else address


@contextlib.contextmanager
def _joined(address: str) -> Iterator[None]:
    import ray

    try:
        _init(_reachable(address))
    except (ConnectionError, RuntimeError) as error:  # a wrong token; another version of Ray or Python
        ray.shutdown()
        raise NextstopError(f"Cannot join Ray at {address}: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


def _reachable(address: str) -> str:
    """The head's HOST:PORT, if this machine is one of its nodes. Ray would retry each of these mistakes for minutes."""
    import grpc
    from ray._private import grpc_utils, ray_constants, services
    from ray._raylet import GcsClient  # type: ignore[attr-defined]
    from ray.exceptions import AuthenticationError, RayError

    def refusal(cause: str) -> NextstopError:
        return NextstopError(
            f"Cannot join Ray at {address}: {cause}. "
            "Run this on a node of the cluster, with the address `auto` or the head's HOST:6379."
        )

    if address == "auto":
        try:
            address = services.canonicalize_bootstrap_address(address)
        except ConnectionError:
            raise refusal("no Ray is running on this machine") from None
    host, _, port = address.rpartition(":")
    if "://" in address or not (host and port.isdecimal() and int(port) < 1 << 16):
        raise refusal("that is not HOST:PORT")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _JOIN_PATIENCE_S).close()
    except (OSError, UnicodeError) as error:
        raise refusal(f"nothing answers there ({getattr(error, 'strerror', None) or error})") from None
    try:
        with _silenced(), grpc_utils.init_grpc_channel(address, ray_constants.GLOBAL_GRPC_OPTIONS) as channel:
            grpc.channel_ready_future(channel).result(_JOIN_PATIENCE_S)  # the dashboard, say, speaks no gRPC
            head = GcsClient(address=address)
    except AuthenticationError:
        raise
    except (grpc.FutureTimeoutError, RayError):
        raise refusal("what answers there is not the head of a Ray cluster") from None
    try:
        services.get_node_to_connect_for_driver(head, timeout_seconds=_JOIN_PATIENCE_S)
    except RuntimeError:
        raise refusal("this machine is not one of its nodes") from None
    return address


@contextlib.contextmanager
def _local(cpus: int | None, log: Path | None) -> Iterator[None]:
    """A Ray that listens on loopback only, reaches out to nothing, and leaves no file or process behind."""
    from ray._private import ray_constants
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    with contextlib.ExitStack() as stack:
        # Not the usual temporary folder if that has a long name: the path of a socket is limited to 107 bytes.
        parent = tempfile.gettempdir() if len(tempfile.gettempdir()) < 20 else "/tmp"
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ray", dir=parent)))
        files = home / "ray"  # Ray opens its folder to everyone, so it must lie within a private one
        if log:
            stack.callback(_copy_errors, files / "session_latest" / "logs", log)
        (home / "ray_bootstrap_config.yaml").write_text("{}")  # without it, Ray probes cloud metadata addresses
        stack.enter_context(
            environment(
                RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # on any system, this is what makes Ray bind loopback
                RAY_USAGE_STATS_ENABLED="0",
                RAY_USAGE_STATS_REPORT_URL="http://127.0.0.1:9/",
                RAY_AUTH_TOKEN=secrets.token_hex(32),  # keeps this machine's other users out
            )
        )
        # This process read both settings when it imported Ray.
        _swap(stack, ray_constants, ENABLE_RAY_CLUSTER=False)
        stack.callback(AuthenticationTokenLoader.instance().reset_cache)
        AuthenticationTokenLoader.instance().reset_cache()

        stack.callback(_shut_down)
        caches = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
        with environment(HOME=str(home), PYTHONUSERBASE=site.getuserbase(), XDG_CACHE_HOME=caches):
            _init("local", num_cpus=cpus, include_dashboard=False, _temp_dir=str(files))
        yield


def _shut_down() -> None:
    """Ray waits for the processes that it started itself, but their workers may linger for a moment after them."""
    import ray
    from ray._private import worker

    workers = []
    for started in worker._global_node.all_processes.values() if worker._global_node else ():
        with contextlib.suppress(psutil.NoSuchProcess):
            workers += [
                child for each in started for child in psutil.Process(each.process.pid).children(recursive=True)
            ]
    ray.shutdown(wait_for_processes=True)
    for process in workers:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.01)


def _init(address: str, **options: Any) -> None:
    import ray

    with _silenced():
        ray.init(address, configure_logging=False, log_to_driver=False, **options)


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """Ray's C++ core writes its errors straight to the terminal, and RLlib provokes a harmless one in every run.

    Lowering its log level stops that, and is in turn announced there, unless standard error is closed off.
    """
    with environment(RAY_BACKEND_LOG_LEVEL="fatal"), contextlib.ExitStack() as stack:
        stack.callback(os.dup2, stack.enter_context(os.fdopen(os.dup(2), "wb")).fileno(), 2)
        os.dup2(stack.enter_context(Path(os.devnull).open("wb")).fileno(), 2)
        yield


@contextlib.contextmanager
def environment(**values: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


@contextlib.contextmanager
def _quiet(log: Path | None) -> Iterator[None]:
    from ray._private import worker

    if log:
        log.touch(mode=0o600)
    handler = logging.FileHandler(log, encoding="utf-8") if log else logging.NullHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))

    def log_lines(data: dict[str, Any], ignore_prefix: bool) -> None:
        logging.getLogger("ray._private").warning("\n".join(data["lines"]))

    with contextlib.closing(handler), warnings.catch_warnings(), contextlib.ExitStack() as stack:
        warnings.filterwarnings("ignore", module=r"(ray|gymnasium)\b")
        # `ray.init` clears the handlers of the first, and the last four add their own when they are imported.
        for name in "ray", "ray._common", "ray._private", "ray.rllib", "ray.serve", "ray.tune", "optuna":
            _swap(stack, logging.getLogger(name), handlers=[handler], propagate=False, addHandler=lambda _: None)
        _swap(stack, worker, print_to_stdstream=log_lines)  # news of a lost worker would go to standard output
        yield


def _swap(stack: contextlib.ExitStack, owner: object, **attributes: object) -> None:
    for name, value in attributes.items():
        stack.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)


def _copy_errors(logs: Path, log: Path) -> None:
    """Keep what Ray's workers wrote to standard error, as their own files are about to go."""
    with log.open("ab") as file:
        for path in sorted(logs.glob("worker-*.err")):
            file.write(path.read_bytes())
