"""Running the service on this machine or a cluster, until it is told to stop."""

import contextlib
import os
import shutil
import signal
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from nextstop.cluster.capacity import Demand, cpus_each, most_on_one_node, possible_nodes
from nextstop.cluster.quiet import silenced
from nextstop.cluster.session import cluster_address, ray_session
from nextstop.cluster.watchdog import ray_is_lost
from nextstop.errors import NextstopError
from nextstop_serve.deploy.modes import HAS_HAPROXY, fastest_mode
from nextstop_serve.http import guard
from nextstop_serve.keys import KEY_VARIABLE, check_keys, key_digest
from nextstop_serve.online.switching import read_run
from nextstop_serve.state.records import DATABASE
from nextstop_serve.state.store import Store

_NAME = "nextstop"  # of the application


def run_server(
    run: Path,
    state: Path,
    host: str,
    port: int,
    replicas: int,
    learn: bool,
    on_ready: Callable[[Path, str], object],
    address: str | None = None,
    keys: Path | None = None,
    keep_days: float | None = None,
) -> None:
    """Serve until Ctrl-C or SIGTERM. `on_ready` is given the served run and the URL.

    Raise `NextstopError` if the service cannot start, or breaks beyond what Ray can mend.
    """
    if keep_days is not None and not 0 < keep_days < 100_000:
        raise NextstopError(f"--keep-days is a number of days above 0, and cannot be {keep_days:g}.")
    check_keys(keys) if keys else _check_key(host)
    if not (cluster := cluster_address(address)):  # there, the port may be held by a Serve that can be shared
        check_address(host, port)
    served = _checked_run(run, state)
    session = (
        _cluster_session(cluster, host, port, state) if cluster else serve_session(host, port, state, replicas + 3)
    )
    with contextlib.suppress(KeyboardInterrupt), session:
        from ray import serve

        from nextstop_serve.deploy.supervision import failure_of, supervise
        from nextstop_serve.deployments import Arguments, build

        cpus_each(Demand([0] * (replicas + 1), "Lower --replicas", cpu_shares=(1,)))  # the learner takes one too
        per_node = most_on_one_node(replicas, possible_nodes()) if cluster and replicas > 1 else None
        application = build(
            Arguments(
                run=run,
                state=state,
                replicas=replicas,
                replicas_per_node=per_node,
                learn=learn,
                keys=keys,
                keep_days=keep_days,
            )
        )
        try:
            serve.run(application, name=_NAME, logging_config=logging_config(None if cluster else state))
        except RuntimeError as error:
            raise NextstopError(f"The service did not start. {failure_of(_NAME) or error}") from None
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Serve has just set its own
        on_ready(served, f"http://{f'[{host}]' if ':' in host else host}:{port}")
        supervise(_NAME)


def _checked_run(run: Path, state: Path) -> Path:
    """The one that will be served. No state is made for a run that does not load."""
    chosen = None
    if (state / DATABASE).exists():
        with contextlib.closing(Store(state)) as store:
            chosen = store.chosen_over(run.resolve())
    try:
        read_run(chosen or run, state)
    except NextstopError as error:
        was_switched = (
            f" The service was switched to it from {run}. To leave it, start with another run, or rename {run}."
        )
        raise NextstopError(f"{error}{was_switched if chosen else ''}") from None
    Store(state).close()
    return chosen or run


def check_address(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise NextstopError(f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port.") from None


def _check_key(host: str) -> None:
    if not guard.is_loopback(host) and not key_digest():
        raise NextstopError(
            f"Serving on {host} would show everyone's whereabouts to the network. "
            f"Give --keys, set {KEY_VARIABLE} to a long secret, or leave out --host."
        )


def logging_config(folder: Path | None) -> dict[str, object]:
    """Return Serve's logging options. Without a folder, each node keeps Serve's logs with Ray's."""
    return {"logs_dir": str(folder.resolve() / "logs") if folder else None, "enable_access_log": False}


@contextlib.contextmanager
def serve_session(host: str, port: int, folder: Path, cpus: int) -> Iterator[None]:
    """Run a local Ray with Serve on it, whose logs go in `folder`."""
    os.environ["RAY_AUTH_MODE"] = "token"  # each replica has a gRPC port on every interface, which Ray hard-codes
    os.umask(0o077)
    with _in_fastest_mode(host), ray_session("local", cpus=cpus, log=folder / "ray.log"):
        from ray import serve

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            options = {"host": "127.0.0.1" if HAS_HAPROXY else host, "port": port}
            _start_serve(http_options=options, logging_config=logging_config(folder))
            yield
        finally:
            if _can_ask_serve():
                with silenced():  # Ray may report the end of Serve's controller as a failure
                    serve.shutdown()


@contextlib.contextmanager
def _cluster_session(address: str, host: str, port: int, folder: Path) -> Iterator[None]:
    """Serve on a running cluster. At the end the application goes, and Serve too if it was started for that alone."""
    with _in_fastest_mode(host) as (mode, keep_files), ray_session(address, log=folder / "ray.log"):
        from ray import serve

        from nextstop_serve.deploy import cluster_checks

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(signal.SIGHUP, _hang_up)
        cluster_checks.check_on_the_head()
        if is_shared := cluster_checks.serve_is_running():
            cluster_checks.check_room(_NAME, host, port)
        else:
            check_address(host, port)
        try:
            if not is_shared:
                _start_serve(
                    proxy_location="HeadOnly",
                    http_options={"host": "0.0.0.0" if HAS_HAPROXY else host, "port": port},  # for replicas on workers
                    logging_config=logging_config(None),
                    controller_options={"runtime_env": {"env_vars": mode}},  # its proxy and replicas inherit them
                )
            yield
        finally:
            if _can_ask_serve() and cluster_checks.serve_is_running():
                serve.delete(_NAME)
                if not is_shared:
                    keep_files() if serve.status().applications else serve.shutdown()


@contextlib.contextmanager
def _in_fastest_mode(host: str) -> Iterator[tuple[dict[str, str], Callable[[], object]]]:
    """Set Serve's mode, here and for Ray's processes. Give it, and a call that keeps its files for another's use."""
    with contextlib.ExitStack() as stack:
        folder = tempfile.mkdtemp(prefix="serve", dir="/tmp")  # short, as a socket's path is limited to 107 bytes
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        os.environ.update(mode := fastest_mode(host, Path(folder)))
        yield mode, stack.pop_all


def _start_serve(**options: Any) -> None:
    from ray import serve
    from ray.exceptions import RayError

    try:
        serve.start(**options)
    except RayError as error:
        raise NextstopError(f"Serve's proxy did not start. {str(error).strip().splitlines()[-1]}") from None


def _can_ask_serve() -> bool:
    """In a `finally` block: return whether a call to Serve would be answered."""
    from nextstop_serve.deploy.supervision import ControllerLostError

    return not (ray_is_lost() or isinstance(sys.exception(), ControllerLostError))


def _hang_up(*_: object) -> None:
    """A lost SSH connection is a Ctrl-C. Otherwise the application would stay, with no command left to remove it."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the shell sends it again, which would cut the removal short
    raise KeyboardInterrupt
