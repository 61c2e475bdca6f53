"""Saying no to a request."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from starlette.responses import JSONResponse

from nextstop.errors import NextstopError, NotFoundError

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}
_Checked = TypeVar("_Checked")


class Refusal(NextstopError):
    """An HTTP status, and a message for the caller alone: it may quote their data, so it is never logged."""

    def __init__(self, status: int, detail: str, rows: Sequence[tuple[int, str]] = ()) -> None:
        """`rows` has the index and the fault of each bad row of a batch."""
        super().__init__(status, detail, rows)
        self.status, self.detail, self.rows = status, detail, rows

    def __str__(self) -> str:
        return self.detail


class Malformed(NamedTuple):
    """Stands for a row of a batch that does not fit its schema, so that the other rows are still checked."""

    detail: str


def checked(rows: Iterable[Any], check: Callable[[Any], _Checked], batch: str) -> list[_Checked]:
    """Return what `check` makes of each row, or raise a `Refusal` that names every bad one."""
    results, faults = [], list[tuple[int, Refusal]]()
    for index, row in enumerate(rows):
        try:
            if isinstance(row, Malformed):
                raise NextstopError(row.detail)
            results.append(check(row))
        except NextstopError as error:
            faults.append((index, refusal_of(error)))
    if not faults:
        return results
    (index, first), more = faults[0], f" `rows` has all {len(faults):,} bad rows." if faults[1:] else ""
    status = max(fault.status for _, fault in faults)
    raise Refusal(status, f"{batch}[{index}]: {first}{more}", [(index, fault.detail) for index, fault in faults])


def unavailable() -> Refusal:
    return Refusal(503, "The graph is restarting or overloaded. Try again: a repeated check-in counts once.")


def overloaded() -> Refusal:
    return Refusal(503, "The service is overloaded or starting, and did not take this request. Try again.")


def failed() -> Refusal:
    return Refusal(500, "The server failed. Its log says where.")


def refusal_of(error: NextstopError) -> Refusal:
    """Return an error with its status. One without a status of its own is a 422 or a 404."""
    if isinstance(error, Refusal):
        return error
    return Refusal(404 if isinstance(error, NotFoundError) else 422, str(error))


def answer(error: NextstopError) -> JSONResponse:
    """Return the response that tells a caller of an error."""
    refusal = refusal_of(error)
    body: dict[str, Any] = {"detail": _encodable(refusal.detail)}
    if refusal.rows:
        body |= {
            "row": refusal.rows[0][0],
            "rows": [{"row": row, "detail": _encodable(why)} for row, why in refusal.rows],
        }
    return JSONResponse(body, refusal.status, _HEADERS.get(refusal.status))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
