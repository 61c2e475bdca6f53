"""The environment variables that put Serve in its fastest mode. It reads them when it is imported."""

import importlib.metadata
import secrets
import socket
import sys
from pathlib import Path

from nextstop.errors import NextstopError
from nextstop_serve.deploy import haproxy

# Behind Serve's Python proxy: for `serve deploy`, and where Ray ships no HAProxy.
PYTHON_PROXY = {
    "RAY_SERVE_THROUGHPUT_OPTIMIZED": "1",
    "RAY_SERVE_ENABLE_DIRECT_INGRESS": "0",
    "RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH": "nextstop_serve.http.proxy.middlewares",
}
HAS_HAPROXY = sys.platform == "linux"
_FILES = {
    "CONFIG_FILE_LOC": "haproxy.cfg",
    "SOCKET_PATH": "admin.sock",
    "EXPORTER_SOCKET_PATH": "exporter.sock",
    "SERVER_STATE_FILE": "state",
    "SERVER_STATE_BASE": "",
}


def fastest_mode(host: str, folder: Path) -> dict[str, str]:
    """Return the mode for a service at that host. HAProxy's files go in `folder`, which must be a private one."""
    if not HAS_HAPROXY:
        return PYTHON_PROXY
    with socket.create_server(("127.0.0.1", 0)) as probe:
        free_port = probe.getsockname()[1]
    first_port = 20_000 + 100 * secrets.randbelow(110)  # so that two servers' replicas do not take turns at one port
    return PYTHON_PROXY | {
        haproxy.HOST_VARIABLE: host,
        "RAY_SERVE_ENABLE_HA_PROXY": "1",
        "RAY_SERVE_ENABLE_DIRECT_INGRESS": "1",
        haproxy.PROGRAM_VARIABLE: _program(),
        "RAY_SERVE_HAPROXY_NBTHREAD": "1",
        "RAY_SERVE_HAPROXY_METRICS_ENABLED": "0",
        "RAY_SERVE_HAPROXY_METRICS_PORT": "0",  # any free one
        "RAY_SERVE_HAPROXY_TUNE_BUFSIZE": str(64 * 1024),  # a URL may list a thousand places
        "RAY_SERVE_FALLBACK_PROXY_HTTP_PORT": str(free_port),
        "RAY_SERVE_DIRECT_INGRESS_MIN_HTTP_PORT": str(first_port),
        "RAY_SERVE_DIRECT_INGRESS_MAX_HTTP_PORT": str(first_port + 500),
        "RAY_SERVE_DIRECT_INGRESS_MIN_DRAINING_PERIOD_S": "0",
        **{f"RAY_SERVE_HAPROXY_{name}": str(folder / file) for name, file in _FILES.items()},
    }


def _program() -> str:
    installed = (path for each in importlib.metadata.distributions(name="nextstop") for path in each.files or ())
    for path in installed:
        if path.name == haproxy.PROGRAM:
            return str(Path(path.locate()).resolve())
    raise NextstopError(f"The program {haproxy.PROGRAM} is missing. Install Nextstop again.")
