"""The candidates of one query, as the sources fill them in one after another."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.filters import Filters, passes
from nextstop.candidates.query import Query
from nextstop.graph.schema import Arrays
from nextstop.numerics.kernels import kernel

SPAN = np.dtype([("start", "i8"), ("filled", "i8"), ("stop", "i8")])


class TopK(NamedTuple):
    places: NDArray[np.int32]
    scores: NDArray[np.float64]  # comparable only within one source's span
    span: NDArray[np.void]  # one record: the part that the current source fills, best first
    cubes: NDArray[np.int64]  # room for a search by distance
    is_taken: NDArray[np.bool_]  # by place: whether it is among `places`
    filters: Filters


@kernel
def open_span(top_k: TopK, quota: int) -> bool:
    """Settle the places so far and give the next source room for `quota` more. Return whether it has any."""
    span = top_k.span[0]
    span["start"] = span["filled"]
    span["stop"] = min(span["filled"] + quota, len(top_k.places))
    return span["stop"] > span["start"]


@kernel
def is_full(top_k: TopK) -> bool:
    return top_k.span[0]["filled"] == top_k.span[0]["stop"]


@kernel
def to_beat(top_k: TopK) -> float:
    return top_k.scores[top_k.span[0]["stop"] - 1] if is_full(top_k) else -np.inf


@kernel
def offer(graph: Arrays, query: Query, top_k: TopK, place: int, score: float) -> None:
    """Take a place if it passes the filters, is not there yet, and is among the current source's best so far."""
    if score > to_beat(top_k) and not top_k.is_taken[place] and passes(graph, query, top_k.filters, place):
        _insert(top_k.places, top_k.scores, top_k.is_taken, top_k.span[0], place, score)


@kernel
def _insert(places: NDArray, scores: NDArray, is_taken: NDArray, span: np.void, place: int, score: float) -> None:
    if span["filled"] == span["stop"]:
        is_taken[places[span["stop"] - 1]] = False
    span["filled"], is_taken[place] = min(span["filled"] + 1, span["stop"]), True
    at = span["filled"] - 1
    while at > span["start"] and scores[at - 1] < score:
        places[at], scores[at] = places[at - 1], scores[at - 1]
        at -= 1
    places[at], scores[at] = place, score
