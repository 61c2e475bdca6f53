"""RIRL's temporal context: the moves within, into and out of each zone during the last hour."""

import numpy as np
from numpy.typing import NDArray

from nextstop.graph.graph import Graph
from nextstop.graph.schema import HOUR_S
from nextstop.graph.windows import last_times_s

_WITHIN, _INTO, _OUT_OF = range(3)


def traffic(graph: Graph, times_s: NDArray[np.float64]) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Some zones, and their `T` at each time, (times, zones, 3). A move counts from the check-in that ends it."""
    since_s, zone_of, moves = times_s.min() - HOUR_S, graph.arrays.places["zone"], [np.empty((0, 3))]
    for user in np.flatnonzero(last_times_s(graph.arrays.windows) > since_s).tolist():
        window = graph.window(user)
        ends = np.flatnonzero(window["time_s"][1:] > since_s) + 1
        moves.append(np.column_stack([window["time_s"][ends], zone_of[window["place"][[ends - 1, ends]]].T]))
    table = np.concatenate(moves)
    zones, numbered = np.unique(table[:, 1:].astype(np.int64), return_inverse=True)
    ages_s = times_s[:, None] - table[:, 0]
    when, move = np.nonzero((ages_s >= 0) & (ages_s < HOUR_S))
    start, end = numbered[move].T
    counts, crosses = np.zeros((len(times_s), len(zones), 3), np.float32), start != end
    np.add.at(counts, (when, end, np.where(crosses, _INTO, _WITHIN)), 1)
    np.add.at(counts, (when[crosses], start[crosses], _OUT_OF), 1)
    return zones, counts
