"""Which users leave the graph, when some must."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray


def least_needed(windows: Mapping[int, NDArray[np.void]]) -> list[int]:
    """Return one user in a hundred, so that choosing is rare: those with one visit, then the least recently active."""
    order = sorted(windows, key=lambda user: (len(windows[user]) > 1, windows[user]["time_s"][-1], user))
    return order[: max(1, len(order) // 100)]


def idle(windows: Mapping[int, NDArray[np.void]], since_s: float) -> list[int]:
    return sorted(user for user, window in windows.items() if window["time_s"][-1] < since_s)
