"""Which other places each place leads to, and how crowded its surroundings are."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from nextstop.discovery.atlas import LINK, NO_LINK, WIDTHS_KM, Atlas
from nextstop.discovery.visit_history import VisitHistory
from nextstop.graph import schema
from nextstop.graph.geometry import falloff, squared_km
from nextstop.numerics.kernels import kernel

_CELLS = 24  # around a place, for its density
_NEAREST = 16  # places to link with for their nearness alone, among all and again among the most visited
_AT_ONCE = 256  # places to a call, between which a thread that answers requests gets its turn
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


def linked(atlas: Atlas, history: VisitHistory, count: int, only: NDArray[np.integer] | None = None) -> Atlas:
    """Return the atlas with its densities and links counted anew: all places' links, or `only` some. The rest stays."""
    records, densities = history.records, density(history.records)
    factors = np.zeros((len(records), atlas.factors.shape[1]), np.float32)
    factors[: len(atlas.factors)] = atlas.factors[: len(records)]
    factors[~records["shared"]] = 0
    return atlas._replace(density=densities, related=related(history, densities, count, only), factors=factors)


def density(records: NDArray[np.void]) -> NDArray[np.float32]:
    """Sum the visitors of all places, falling off with distance from each. Near ones are taken cell by cell."""
    found, placed = np.zeros((len(records), len(WIDTHS_KM)), np.float32), records["point"].any(axis=1)
    points, weights = records["point"][placed], records["visitors"][placed] + 0.5
    for column, width_km in enumerate(WIDTHS_KM if len(points) else ()):
        corners = np.floor(points / width_km).astype(np.int64) + (1 << 20)
        _, cells = np.unique(corners @ [1 << 42, 1 << 21, 1], return_inverse=True)
        mass = np.bincount(cells, weights)
        centres = np.column_stack([np.bincount(cells, weights * axis) / mass for axis in points.T])
        km, near = KDTree(centres).query(points, range(1, min(_CELLS, len(centres)) + 1))
        found[placed, column] = (mass[near] / (1 + (km / width_km) ** 2) ** 2).sum(1)
    return found


def related(
    history: VisitHistory, densities: NDArray[np.float32], count: int, only: NDArray[np.integer] | None = None
) -> NDArray[np.void]:
    """Return each place's `count` strongest links, (places, count) LINK. Private ones go by nearness alone."""
    history, records, found = history.public(), history.records.copy(), np.full((len(densities), count), NO_LINK)
    placed = np.flatnonzero(densities[:, 0])
    if not len(placed):
        return found
    places, visited = placed if only is None else placed[np.isin(placed, only)], history.capped()
    by_visitors = placed[np.argsort(-records["visitors"][placed], kind="stable")]
    among = by_visitors, by_visitors[: len(placed) // 16 + 1]
    nearest = np.hstack([_nearest(records["point"], places, others) for others in among])
    paths = _Paths(_Rows.of(history.moves()), _Rows.of(visited.T), _Rows.of(visited))
    sums, met = np.zeros(len(records), LINK), np.empty(len(records), np.int64)
    for start in range(0, len(places), _AT_ONCE):
        rows = slice(start, start + _AT_ONCE)
        _link_all(places[rows], nearest[rows], records, densities, paths, sums, met, found)
    return found


def _nearest(points: NDArray[np.float64], places: NDArray[np.int64], others: NDArray[np.int64]) -> NDArray[np.int64]:
    """(places, at most _NEAREST). Of many at one point the first will do: a k-d tree would compare them all."""
    others = others[np.lexsort(points[others].T)]
    is_surplus = np.zeros(len(others), bool)
    is_surplus[_NEAREST:] = (points[others[_NEAREST:]] == points[others[:-_NEAREST]]).all(axis=1)
    others = others[~is_surplus]
    return others[KDTree(points[others]).query(points[places], range(1, min(_NEAREST, len(others)) + 1))[1]]


@kernel
def _link_all(
    places: NDArray,
    nearest: NDArray,
    records: NDArray,
    densities: NDArray,
    paths: _Paths,
    sums: NDArray,
    met: NDArray,
    found: NDArray,
) -> None:
    """`sums` and `met` are room to work in, a row for each place."""
    for row, place in enumerate(places):
        at = records[place]["point"]
        for other in met[: _follow(paths, place, nearest[row], sums, met)]:
            link, record = sums[other], records[other]
            squared = squared_km((at[0], at[1], at[2]), (record["point"][0], record["point"][1], record["point"][2]))
            near = (
                falloff(squared, WIDTHS_KM[1]) / densities[place, 1]
                + falloff(squared, WIDTHS_KM[2]) / densities[place, 2]
            )
            link["place"], link["visitors"] = other, link["visitors"] * (record["visitors"] + 1) ** -0.3
            link["pull"] = near * (record["visitors"] + 0.5) + 0.5 * link["moves"] + 3 * link["visitors"]
            if other != place and record["open"] and record["privacy"] != schema.PRIVATE:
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
