"""A small process that says on standard error when the raylet dies.

The program cannot be relied on to say so itself: if it uses the object store just then, Ray's core ends it at once.
This file runs as a script, with the standard library alone.
"""

import contextlib
import select
import socket
import subprocess
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def raylet_monitor(object_store_socket: str) -> Iterator[None]:
    """Run the process for the length of a `with` block. The object store is a part of the raylet."""
    with socket.socket(socket.AF_UNIX) as store:
        store.connect(object_store_socket)
        monitor = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__],
            stdin=subprocess.PIPE,
            stdout=store.fileno(),
            start_new_session=True,  # where Ctrl-C does not reach it
        )
    with monitor:
        try:
            yield
        finally:
            monitor.kill()


def _wait() -> None:
    """Nothing is ever sent. Standard output closes with the raylet, and standard input with the program."""
    if sys.stdout in select.select([sys.stdout, sys.stdin], [], [])[0]:
        print("Stopping, because Ray's raylet on this machine has died.", file=sys.stderr)


if __name__ == "__main__":
    _wait()
