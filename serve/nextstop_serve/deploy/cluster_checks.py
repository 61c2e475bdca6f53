"""Whether the service can run on the cluster that this process has joined, without disturbing what is there."""

import os
from typing import Any

import ray

from nextstop.cluster.ray_internals import ON_THE_HEAD, serve_address, serve_reporter, serve_variable
from nextstop.errors import NextstopError
from nextstop_serve.deploy.haproxy import HOST_VARIABLE
from nextstop_serve.http.guard import is_loopback


def is_on_the_head() -> bool:
    return _head()["NodeID"] == ray.get_runtime_context().get_node_id()


def check_on_the_head() -> None:
    """Serve can keep its proxy to one node only if that is the head."""
    if not is_on_the_head():
        head = _head()["NodeManagerAddress"]
        raise NextstopError(f"The service listens and keeps its state on the cluster's head. Run this on {head}.")


def local_addresses() -> frozenset[str] | None:
    """Return the addresses beside loopback that stand for a caller on the head, or None if none can be told.

    Behind an HAProxy that the service did not start, every caller has the proxy's address.
    """
    is_hidden = os.environ.get("RAY_SERVE_ENABLE_HA_PROXY") == "1" and HOST_VARIABLE not in os.environ
    if is_hidden and not is_loopback((serve_address() or [None])[0]):
        return None
    return frozenset([_head()["NodeManagerAddress"]])


def serve_is_running() -> bool:
    return serve_address() is not None


def check_room(name: str, host: str, port: int) -> None:
    """Raise if a running Serve would ignore this host and port, or replace an application of the same name."""
    details, theirs = serve_reporter()(None), serve_address() or (host, port)
    theirs = serve_variable(HOST_VARIABLE) or theirs[0], theirs[1]  # an HAProxy of ours listens where that says
    for other, application in details.applications.items():
        if other == name or application.route_prefix == "/":
            raise NextstopError(f"This cluster already serves the application `{other}`. Stop that first.")
    if details.proxy_location != "HeadOnly":
        raise NextstopError(
            "Serve is running on this cluster, with a proxy that is not on the head alone. "
            "End it with `serve shutdown`, or start it with `--proxy-location HeadOnly`."
        )
    if theirs != (host, port):
        raise NextstopError(
            f"Serve is running on this cluster, at another address. Share it with --host {theirs[0]} "
            f"--port {theirs[1]}, or end it with `serve shutdown`."
        )


def _head() -> dict[str, Any]:
    return next(node for node in ray.nodes() if node["Alive"] and ON_THE_HEAD.keys() & node["Resources"])
