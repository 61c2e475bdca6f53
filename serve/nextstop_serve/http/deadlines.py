"""How long a request may take, and what its caller is told after that."""

from starlette.types import Scope

from nextstop_serve.refusal import Refusal

READ_S = 20.0
UPLOAD_S = 30.0  # for a body to arrive
WRITE_S = 60.0  # from then on
LONG_WRITE_S = 900.0  # an erasure or a switch goes through the whole state


def route_path(scope: Scope) -> str:
    """Return a request's path within the application."""
    return scope["path"].removeprefix(scope.get("root_path", ""))


def is_write(scope: Scope) -> bool:
    """Return whether a request may change the live state."""
    return scope["method"] in ("POST", "PUT", "DELETE") and route_path(scope).startswith("/v1/")


def deadline_s(scope: Scope) -> float:
    """Return how long a request may take once its body has arrived."""
    if not is_write(scope):
        return READ_S
    return LONG_WRITE_S if scope["method"] == "DELETE" or route_path(scope) == "/v1/model" else WRITE_S


def overdue(scope: Scope) -> Refusal:
    """Return the answer to a request whose deadline has passed."""
    way_on = "It may still complete, and it is safe to send again." if is_write(scope) else "Try again."
    return Refusal(503, f"This request was not done within {deadline_s(scope):g} seconds. {way_on}")
