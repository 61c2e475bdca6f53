"""What every request passes before it reaches a route, and every answer after."""

import functools
import ipaddress
import logging
import re
import traceback
from collections.abc import Callable, Collection, Mapping
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nextstop.errors import NextstopError
from nextstop_serve.http.deadlines import route_path
from nextstop_serve.keys import APP, KEY_VARIABLE, digest
from nextstop_serve.refusal import Refusal, answer, failed

ROLE = "nextstop.role"  # in the scope of a request that came with a key
_OF_APPS = re.compile(
    r"(?s)GET /v1/(recommendations|categories|places/.+)|POST /v1/(recommendations|checkins|feedback)"
)
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"cross-origin-resource-policy", b"same-origin"),
]
_log = logging.getLogger(__name__)


@functools.lru_cache(maxsize=64)
def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address((host or "").removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


class Guard:
    """Without a key, it admits callers at loopback or a `local` address. With None for those, it admits nobody."""

    def __init__(
        self, app: ASGIApp, roles: Callable[[], Mapping[str, str] | None], local: Collection[str] | None = ()
    ) -> None:
        """`roles` gives each key's role by its digest, or None if the service has no keys."""
        self._app, self._roles, self._local = app, roles, local

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        started = False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                message = {**message, "headers": [*message["headers"], *_HEADERS]}
            await send(message)

        try:
            if route_path(scope).startswith("/v1"):
                self._admit(scope, Headers(scope=scope))
            await self._app(scope, receive, send_with_headers)
        except NextstopError as error:
            if not started:  # a deadline can pass while a file is being sent
                await answer(error)(scope, receive, send_with_headers)
        except Exception as error:
            # Not the error's message, which may hold an id or a position.
            route, frames = getattr(scope.get("route"), "path_format", "?"), traceback.format_tb(error.__traceback__)
            _log.error("%s %s failed with %s\n%s", scope["method"], route, type(error).__name__, "".join(frames))
            if not started:  # FastAPI sends its own 500 before it passes an error on
                await answer(failed())(scope, receive, send_with_headers)
        return None

    def _admit(self, scope: Scope, headers: Headers) -> None:
        if (roles := self._roles()) is not None:
            scheme, _, key = headers.get("authorization", "").partition(" ")
            scope[ROLE] = roles.get(digest(key.strip().encode("latin-1")))  # whose time tells nothing of a key
            if scheme.lower() != "bearer" or not scope[ROLE]:
                raise Refusal(401, "Send the API key as `Authorization: Bearer KEY`.")
            if scope[ROLE] == APP and not _OF_APPS.fullmatch(f"{scope['method']} {route_path(scope)}"):
                raise Refusal(403, "An app's key can only ask, check in and send feedback. This needs an admin's.")
            return
        # The Host header stops a page whose own name was pointed at this machine; the others stop all other pages.
        host = headers.get("host", "")
        forwarded = (each.strip() for line in headers.getlist("x-forwarded-for") for each in line.split(","))
        callers, local = [(scope.get("client") or [""])[0], *forwarded], self._local
        if local is None or not (
            all(is_loopback(each) or each in local for each in callers) and is_loopback(_name_in(host))
        ):
            raise Refusal(403, f"Without {KEY_VARIABLE} or --keys, this server answers only on localhost.")
        same_origin = headers.get("origin", f"//{host}").partition("//")[2] == host
        if not same_origin or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            raise Refusal(403, "A page from another origin may not use this server.")


def _name_in(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
