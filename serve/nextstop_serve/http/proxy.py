"""What runs in Serve's Python proxy, for requests that no replica answers. It imports little, to stay small."""

from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nextstop_serve.http import deadlines
from nextstop_serve.refusal import Refusal, answer, overloaded

_TIMEOUT_HEADER = b"x-request-timeout-seconds"  # Serve's own
MARGIN_S = 5.0  # so that a replica that is alive answers first
_OURS = {"", "v1", "healthz", "metrics", "page", "docs", "openapi.json"}  # other applications may share the proxy


def middlewares() -> list[Middleware]:
    """Return what Serve puts in front of its proxy, when RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH names this."""
    return [Middleware(Backstop)]


class Backstop:
    """ASGI middleware that has the proxy give up on a replica, and turns the proxy's plain-text errors into JSON."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"][1:].partition("/")[0] not in _OURS:
            return await self._app(scope, receive, send)

        status, is_passed_on = 500, False  # when a replica dies, the proxy sends nothing at all

        async def send_unless_plain_error(message: Message) -> None:
            nonlocal status, is_passed_on
            if message["type"] == "http.response.start":
                status = message["status"]
                is_passed_on = status < 400 or Headers(raw=message["headers"]).get("content-type") == "application/json"
            if is_passed_on:
                await send(message)

        timeout_s = deadlines.UPLOAD_S * deadlines.is_write(scope) + deadlines.deadline_s(scope) + MARGIN_S
        scope["headers"] = [*scope["headers"], (_TIMEOUT_HEADER, b"%g" % timeout_s)]
        await self._app(scope, receive, send_unless_plain_error)
        if not is_passed_on:
            await answer(proxy_refusal(status, scope))(scope, receive, send)
        return None


def proxy_refusal(status: int, scope: Scope) -> Refusal:
    """Return what a caller is told of a proxy's own error."""
    match status:
        case 404:
            return Refusal(404, "The service is not running here, or has not started yet.")
        case 408:
            return deadlines.overdue(scope)
        case 500:
            return Refusal(500, "The replica ended before it answered. It is safe to send this again.")
        case 503:
            return overloaded()
    return Refusal(status, f"{HTTPStatus(status).phrase}.")
