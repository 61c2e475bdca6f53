"""Running the service on this machine until it is told to stop."""

import contextlib
import os
import signal
import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from nextstop.cluster.session import ray_session
from nextstop.errors import NextstopError
from nextstop.model import Model
from nextstop_serve import guard
from nextstop_serve.store import Store

# The fastest mode with one address on loopback. Direct ingress gives each replica a port of its own, which changes
# when it restarts, and HAProxy listens on every interface.
SERVE_MODE = {"RAY_SERVE_THROUGHPUT_OPTIMIZED": "1", "RAY_SERVE_ENABLE_DIRECT_INGRESS": "0"}


def run_server(
    run: Path, state: Path, host: str, port: int, replicas: int, learn: bool, on_ready: Callable[[str], object]
) -> None:
    """Serve until Ctrl-C or SIGTERM. `on_ready` is given the address."""
    check_address(host, port)
    Model.read(run)
    if state.resolve().is_relative_to(run.resolve()):
        raise NextstopError(f"The live state outlives any one run, so it cannot be inside {run}. Name another folder.")
    Store(state).close()
    with contextlib.suppress(KeyboardInterrupt), serve_session(host, port, state, cpus=replicas + 3):
        from ray import serve

        from nextstop_serve.deployments import Arguments, build

        application = build(Arguments(run=run, state=state, replicas=replicas, learn=learn))
        serve.run(application, name="nextstop", logging_config=logging_config(state))
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Serve has just set its own
        on_ready(f"http://{f'[{host}]' if ':' in host else host}:{port}")
        while True:
            time.sleep(3600)


def check_address(host: str, port: int) -> None:
    if not guard.is_loopback(host) and not guard.key_digest():
        raise NextstopError(
            f"Serving on {host} would show everyone's whereabouts to the network. "
            f"Set {guard.KEY_VARIABLE} to a long secret, or leave out --host."
        )
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise NextstopError(f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port.") from None


def logging_config(folder: Path) -> dict[str, object]:
    return {"logs_dir": str(folder.resolve() / "logs"), "enable_access_log": False}


@contextlib.contextmanager
def serve_session(host: str, port: int, folder: Path, cpus: int) -> Iterator[None]:
    """A local Ray with Serve on it, whose logs go in `folder`."""
    os.environ.update(SERVE_MODE)  # read when Serve is imported, here and in Ray's processes
    os.environ["RAY_AUTH_MODE"] = "token"  # each replica has a gRPC port on every interface, which Ray hard-codes
    os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112 - at Ray's 15, the learner could hardly yield to the rest
    os.umask(0o077)
    from ray import serve

    with ray_session(cpus=cpus, log=folder / "ray.log"):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            serve.start(http_options={"host": host, "port": port}, logging_config=logging_config(folder))
            yield
        finally:
            serve.shutdown()
