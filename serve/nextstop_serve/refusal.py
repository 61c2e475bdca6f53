"""Saying no to a request."""

from starlette.responses import JSONResponse

from nextstop.errors import NextstopError, NotFoundError

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}


class Refusal(NextstopError):
    """An HTTP status, and a message for the caller alone: it may quote their data, so it is never logged."""

    def __init__(self, status: int, detail: str, row: int | None = None, of: str = "checkins") -> None:
        super().__init__(status, detail, row, of)
        self.status, self.row = status, row
        self.detail = detail if row is None else f"{of}[{row}]: {detail}"

    def __str__(self) -> str:
        return self.detail


def unavailable() -> Refusal:
    return Refusal(503, "The graph is restarting or overloaded. Try again: a repeated check-in counts once.")


def overloaded() -> Refusal:
    return Refusal(503, "The service is overloaded or starting, and did not take this request. Try again.")


def failed() -> Refusal:
    return Refusal(500, "The server failed. Its log says where.")


def refusal_of(error: NextstopError, row: int | None = None, of: str = "") -> Refusal:
    """Return an error with its status. One without a status of its own is a 422 or a 404."""
    if isinstance(error, Refusal):
        return error
    return Refusal(404 if isinstance(error, NotFoundError) else 422, str(error), row, of)


def answer(error: NextstopError) -> JSONResponse:
    """Return the response that tells a caller of an error."""
    refusal = refusal_of(error)
    body = {"detail": refusal.detail.encode(errors="replace").decode()}
    headers = _HEADERS.get(refusal.status)
    return JSONResponse(body if refusal.row is None else body | {"row": refusal.row}, refusal.status, headers)
