"""Which users leave the graph, when some must."""

import numpy as np

from nextstop.graph.windows import Windows, last_times_s, lengths_of


def least_needed(windows: Windows) -> list[int]:
    """Return one user in a hundred, so that choosing is rare: those with one visit, then the least recently active."""
    lengths = lengths_of(windows)
    order = np.lexsort((last_times_s(windows), lengths > 1))
    users = order[lengths[order] > 0]
    return users[: max(1, len(users) // 100)].tolist()


def idle(windows: Windows, since_s: float) -> list[int]:
    return np.flatnonzero(last_times_s(windows) < since_s).tolist()
