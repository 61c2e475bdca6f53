"""Joining a cluster that is running, and refusing an address that leads to none."""

import contextlib
import socket
from collections.abc import Iterator
from pathlib import Path

from nextstop.cluster import ray_internals
from nextstop.cluster.quiet import init_silently, silenced
from nextstop.cluster.waiting import reporting_waits
from nextstop.cluster.watchdog import Watchdog
from nextstop.errors import NextstopError

_JOIN_PATIENCE_S = 5
_OUTAGE_PATIENCE_S = 15  # a network may falter, and a GCS that keeps its tables in Redis may come back


@contextlib.contextmanager
def joined(address: str, log: Path | None) -> Iterator[None]:
    import ray

    try:
        init_silently(head := _reachable(address))
    except (ConnectionError, RuntimeError) as error:  # a wrong token; another version of Ray or Python
        ray.shutdown()
        raise NextstopError(f"Cannot join Ray at {address}: {error}") from None
    try:
        with Watchdog(_OUTAGE_PATIENCE_S, log).watching(), reporting_waits(head):
            yield
    finally:
        ray.shutdown()


def _reachable(address: str) -> str:
    """The head's HOST:PORT, if this machine is one of its nodes. Ray would retry each of these mistakes for minutes."""
    import grpc
    from ray.exceptions import AuthenticationError, RayError

    def refusal(cause: str) -> NextstopError:
        return NextstopError(
            f"Cannot join Ray at {address}: {cause}. "
            "Run this on a node of the cluster, with the address `auto` or the head's HOST:6379."
        )

    if address == "auto":
        try:
            address = ray_internals.running_address()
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
        with silenced():
            check_node = ray_internals.check_head(address, _JOIN_PATIENCE_S)
    except AuthenticationError:
        raise
    except (grpc.FutureTimeoutError, RayError):
        raise refusal("what answers there is not the head of a Ray cluster") from None
    try:
        check_node()
    except RuntimeError:
        raise refusal("this machine is not one of its nodes") from None
    return address
