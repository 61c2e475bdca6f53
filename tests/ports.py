"""Ports for the servers that tests start."""

import contextlib
import random
import socket


def free_port():
    """Give a free port above those of the replicas, and below those that the system lends to outgoing connections."""
    while True:
        port = random.SystemRandom().randrange(31_500, 32_768)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
