"""Keeping a replica open for reads: each request has a deadline, and reads and writes have room of their own."""

import asyncio

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nextstop_serve.http import deadlines
from nextstop_serve.http.schemas import MAX_BODY_BYTES, MAX_CATALOGUE_BYTES
from nextstop_serve.refusal import Refusal, overloaded

MAX_WRITES = 320  # in one replica, from their first byte until the graph actor is done with them
MAX_READS = 320


class Admission:
    """ASGI middleware that raises `Refusal` for a request that is too slow, too large, or one too many."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._reads = self._uploads = 0
        self._writes: set[asyncio.Task[list[Message]]] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        _check_size(scope, int(Headers(scope=scope).get("content-length", 0)))
        try:
            await (self._write if deadlines.is_write(scope) else self._read)(scope, receive, send)
        except TimeoutError:
            raise deadlines.overdue(scope) from None
        except ClientDisconnect:
            raise Refusal(400, "The body was cut short.") from None
        return None

    async def _read(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._reads >= MAX_READS:
            raise overloaded()
        self._reads += 1
        try:
            async with asyncio.timeout(deadlines.deadline_s(scope)):
                await self._app(scope, receive, send)
        finally:
            self._reads -= 1

    async def _write(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._uploads + len(self._writes) >= MAX_WRITES:
            raise overloaded()
        self._uploads += 1
        try:
            body = await _read_body(Request(scope, receive))
        finally:
            self._uploads -= 1
        # A write outlives its deadline and its caller, so it is never half done, and it keeps its room meanwhile.
        self._writes.add(write := asyncio.create_task(_response_of(self._app, scope, body)))
        write.add_done_callback(self._forget)
        await asyncio.wait([write], timeout=deadlines.deadline_s(scope))
        if not write.done():
            raise deadlines.overdue(scope)
        for message in write.result():
            await send(message)

    def _forget(self, write: asyncio.Task[list[Message]]) -> None:
        self._writes.remove(write)
        if not write.cancelled():
            write.exception()  # or asyncio would log its message, which may hold an id


async def _read_body(request: Request) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(deadlines.UPLOAD_S):
            async for chunk in request.stream():
                body += chunk
                _check_size(request.scope, len(body))
    except TimeoutError:
        raise Refusal(
            408, f"The body did not arrive within {deadlines.UPLOAD_S:g} seconds. Nothing was written. Send it again."
        ) from None
    return bytes(body)


def _check_size(scope: Scope, size: int) -> None:
    if size > (most := MAX_CATALOGUE_BYTES if deadlines.route_path(scope) == "/v1/places" else MAX_BODY_BYTES):
        raise Refusal(413, f"This body may have at most {most:,} bytes. Send smaller batches.")


async def _response_of(app: ASGIApp, scope: Scope, body: bytes) -> list[Message]:
    """Run a request apart from its connection, and return what it would have sent."""
    received, sent = asyncio.Queue[Message](), list[Message]()
    received.put_nowait({"type": "http.request", "body": body})

    async def keep(message: Message) -> None:
        sent.append(message)

    await app(scope, received.get, keep)
    return sent
