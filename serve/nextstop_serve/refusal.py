"""Saying no to a request."""

from nextstop.errors import NextstopError


class Refusal(NextstopError):
    """An HTTP status, and a message for the caller alone: it may quote their data, so it is never logged."""

    def __init__(self, status: int, detail: str, row: int | None = None) -> None:
        super().__init__(status, detail, row)
        self.status, self.row = status, row
        self.detail = detail if row is None else f"checkins[{row}]: {detail}"

    def __str__(self) -> str:
        return self.detail


def unavailable() -> Refusal:
    return Refusal(503, "The graph is restarting or overloaded. Try again: a repeated check-in counts once.")
