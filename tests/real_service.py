"""The service as a user runs it: `nextstop serve`, on Ray Serve."""

import contextlib

import psutil

from ports import free_port
from service import Client
from watching import Watched

KEY = "a long secret"


@contextlib.contextmanager
def serving(run, folder, *options):
    port = free_port()
    server = Watched(folder, "serve", run, "--state", "live", "--port", port, *options, NEXTSTOP_API_KEY=KEY)
    address = f"http://127.0.0.1:{port}"
    try:
        assert address in server.watch(until=lambda: "Serving" in server.stdout).stdout, server.stderr
        with Client(
            base_url=address, headers={"Authorization": f"Bearer {KEY}"}, timeout=90, trust_env=False
        ) as client:
            yield server, client
    finally:
        if server.process.poll() is None:
            server.process.terminate()
            server.watch()


def processes(server, *titles):
    descendants = server.process.children(recursive=True)
    return [each for each in descendants if any(title in " ".join(each.cmdline()) for title in titles)]


def kill_9(server):
    for process in *server.process.children(recursive=True), server.process:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
