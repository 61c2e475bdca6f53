"""Which other places each place leads to, and how crowded its surroundings are."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from nextstop.discovery.atlas import LINK, NO_LINK, WIDTHS_KM, Atlas
from nextstop.discovery.history import History
from nextstop.graph import layout
from nextstop.graph.geometry import falloff, squared_km
from nextstop.kernel import kernel

_CELLS = 24  # around a place, for its density
_NEAREST = 16  # places to link with for their nearness alone, among all and again among the most visited
_MOST_VISITORS = 256  # of one place are followed to their other places


class _Rows(NamedTuple):
    """A CSR matrix for a kernel."""

    starts: NDArray[np.int64]
    columns: NDArray[np.int64]
    values: NDArray[np.float32]

    @classmethod
    def of(cls, matrix: sparse.sparray) -> Self:
        rows = matrix.tocsr()
        return cls(rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data.astype(np.float32))


class _Paths(NamedTuple):
    moves: _Rows  # place -> places
    visitors: _Rows  # place -> users
    visited: _Rows  # user -> places
    nearest: NDArray[np.int64]  # for each place to be linked, some others


def linked(atlas: Atlas, history: History, count: int, only: NDArray[np.integer] | None = None) -> Atlas:
    """The atlas with its densities and links counted anew: all places' links, or `only` some. The rest stays."""
    densities, factors = density(history.records), np.zeros((len(history.records), atlas.factors.shape[1]), np.float32)
    factors[: len(atlas.factors)] = atlas.factors
    return atlas._replace(density=densities, related=related(history, densities, count, only), factors=factors)


def density(records: NDArray[np.void]) -> NDArray[np.float32]:
    """The visitors of all places, falling off with their distance from each place. Near ones are taken cell by cell."""
    found, points, weights = (
        np.zeros((len(records), len(WIDTHS_KM)), np.float32),
        records["point"],
        records["visitors"] + 0.5,
    )
    for column, width_km in enumerate(WIDTHS_KM):
        corners = np.floor(points / width_km).astype(np.int64) + (1 << 20)
        _, cells = np.unique(corners @ [1 << 42, 1 << 21, 1], return_inverse=True)
        mass = np.bincount(cells, weights)
        centres = np.column_stack([np.bincount(cells, weights * axis) / mass for axis in points.T])
        km, near = KDTree(centres).query(points, range(1, min(_CELLS, len(centres)) + 1))
        found[:, column] = (mass[near] / (1 + (km / width_km) ** 2) ** 2).sum(1)
    return found * points.any(1, keepdims=True)


def related(
    history: History, densities: NDArray[np.float32], count: int, only: NDArray[np.integer] | None = None
) -> NDArray[np.void]:
    """For each place, the `count` others that pull hardest, (places, count) LINK."""
    records, visited = history.records, history.capped()
    by_visitors = np.argsort(-records["visitors"], kind="stable")
    places = np.arange(len(records)) if only is None else only.astype(np.int64)
    nearest = [
        rows[KDTree(records["point"][rows]).query(records["point"][places], range(1, min(_NEAREST, len(rows)) + 1))[1]]
        for rows in (by_visitors, by_visitors[: len(records) // 16 + 1])
    ]
    paths = _Paths(_Rows.of(history.moves()), _Rows.of(visited.T), _Rows.of(visited), np.hstack(nearest))
    found = np.full((len(records), count), NO_LINK)
    sums, met = np.zeros(len(records), LINK), np.empty(len(records), np.int64)
    _link_all(places, records.copy(), densities, paths, sums, met, found)
    return found


@kernel
def _link_all(
    places: NDArray, records: NDArray, densities: NDArray, paths: _Paths, sums: NDArray, met: NDArray, found: NDArray
) -> None:
    """`sums` and `met` are room to work in, a row for each place."""
    for row, place in enumerate(places):
        if densities[place, 0] == 0:
            continue
        at = records[place]["point"]
        for other in met[: _follow(paths, place, paths.nearest[row], sums, met)]:
            link, record = sums[other], records[other]
            squared = squared_km((at[0], at[1], at[2]), (record["point"][0], record["point"][1], record["point"][2]))
            near = (
                falloff(squared, WIDTHS_KM[1]) / densities[place, 1]
                + falloff(squared, WIDTHS_KM[2]) / densities[place, 2]
            )
            link["place"], link["visitors"] = other, link["visitors"] * (record["visitors"] + 1) ** -0.3
            link["pull"] = near * (record["visitors"] + 0.5) + 0.5 * link["moves"] + 3 * link["visitors"]
            if other != place and record["open"] and record["privacy"] != layout.PRIVATE:
                _keep_if_strong(found[place], link)
            link["pull"] = link["moves"] = link["visitors"] = 0


@kernel
def _follow(paths: _Paths, place: int, nearest: NDArray, sums: NDArray[np.void], met: NDArray[np.int64]) -> int:
    """Sum every path from a place into `sums`, list their ends in `met`, and return how many those are."""
    count, moves, visitors, visited = 0, paths.moves, paths.visitors, paths.visited
    for other in nearest:
        count = _meet(other, sums, met, count)
    outings = 5.0
    for i in range(moves.starts[place], moves.starts[place + 1]):
        outings += moves.values[i]
    for i in range(moves.starts[place], moves.starts[place + 1]):
        count = _meet(moves.columns[i], sums, met, count)
        sums[moves.columns[i]]["moves"] = moves.values[i] / outings
    users = visitors.columns[visitors.starts[place] : visitors.starts[place + 1]][:_MOST_VISITORS]
    for user in users:
        others = visited.columns[visited.starts[user] : visited.starts[user + 1]]
        weight = len(others) ** -0.7 / (len(users) + 3)
        for other in others:
            count = _meet(other, sums, met, count)
            sums[other]["visitors"] += weight
    return count


@kernel
def _meet(place: int, sums: NDArray[np.void], met: NDArray[np.int64], count: int) -> int:
    if sums[place]["pull"]:
        return count
    sums[place]["pull"], met[count] = 1, place
    return count + 1


@kernel
def _keep_if_strong(links: NDArray[np.void], link: Any) -> None:
    at = len(links) - 1
    if link["pull"] > links[at]["pull"]:
        while at and links[at - 1]["pull"] < link["pull"]:
            links[at] = links[at - 1]
            at -= 1
        links[at] = link
