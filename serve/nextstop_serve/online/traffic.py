"""Counting and timing the requests that a replica answers."""

import bisect
import time
from collections import Counter
from collections.abc import Callable

from starlette.types import ASGIApp, Message, Receive, Scope, Send

BUCKETS_S = 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0, float("inf")
_METHODS = {"GET", "POST", "PUT", "DELETE"}


class Traffic:
    """Totals since a replica started. Nothing that a caller wrote is in a key."""

    def __init__(self) -> None:
        self.requests = Counter[tuple[str, str, int, int]]()  # by method, route, status and bucket
        self.microseconds = Counter[tuple[str, str]]()

    def add(self, method: str, route: str, status: int, seconds: float) -> None:
        method = method if method in _METHODS else "other"
        self.requests[method, route, status, bisect.bisect_left(BUCKETS_S, seconds)] += 1
        self.microseconds[method, route] += round(1e6 * seconds)


def counted(app: ASGIApp, traffic: Traffic, route_of: Callable[[str], str]) -> ASGIApp:
    """Count a request just before its answer goes, so that whoever has the answer finds it in the totals."""

    async def counting(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                traffic.add(scope["method"], route_of(scope["path"]), message["status"], time.perf_counter() - start)
            await send(message)

        start = time.perf_counter()
        await app(scope, receive, send_counted)

    return counting
