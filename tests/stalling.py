"""Clients that begin an upload to a test's own server, and then send nothing more."""

import contextlib
import socket


@contextlib.contextmanager
def stalled_uploads(client, count):
    headers = {**client.headers, "host": "localhost", "content-type": "application/json", "content-length": 100}
    head = "POST /v1/checkins HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    with contextlib.ExitStack() as stack:
        address = client.base_url.host, client.base_url.port
        uploads = [stack.enter_context(socket.create_connection(address, 90)) for _ in range(count)]
        for upload in uploads:
            upload.sendall(f"{head}\r\n{{".encode())
        yield uploads
