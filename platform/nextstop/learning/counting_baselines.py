"""The three baselines that only count, as kernels, so that a rollout can rank them beside the policy."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nextstop.graph import adjacency, schema
from nextstop.graph.adjacency import Adjacency
from nextstop.graph.block import Block
from nextstop.graph.entities import Entity
from nextstop.graph.graph import Graph
from nextstop.graph.id_index import with_row
from nextstop.graph.schema import NONE, Arrays
from nextstop.numerics.insertion import insert
from nextstop.numerics.kernels import direct, inlined, kernel, routine

NAMES = "popular", "most-visited", "markov"
POPULAR, MOST_VISITED, MARKOV = range(len(NAMES))
WINDOW = 200  # of a user's latest check-ins count as theirs, whatever the graph's window is
_EVERYONE = 1  # the key of the list of all places. That of the moves from a place is 2 more than its row
_PLACE = np.dtype([("moves", "i8"), ("score", "f8")])  # the moves from it; and 0, but while a ranking is written


class Counts(NamedTuple):
    """Users and places are rows."""

    methods: int  # how many of NAMES it counts for
    lists: Adjacency
    history: NDArray[np.int32]  # (users, WINDOW): a ring of places
    lengths: NDArray[np.int64]  # by user: how many check-ins have gone into the ring
    places: NDArray[np.void]
    own: NDArray[np.int32]  # room for one user's distinct places


class BaselineCounter:
    """Holds `counts`, and makes room in them."""

    def __init__(self, methods: int = len(NAMES)) -> None:
        rings = np.zeros((0, WINDOW), np.int32), np.zeros(0, np.int64)
        self.counts = Counts(methods, adjacency.empty(), *rings, np.zeros(0, _PLACE), np.empty(WINDOW, np.int32))

    @classmethod
    def of(cls, graph: Graph, methods: int = len(NAMES)) -> Self:
        """Return the counts of the visits in a graph's windows."""
        counter = cls(methods)
        for user in graph.users.rows.values() if methods else ():
            counter.add(np.full(len(places := graph.window(user)["place"].copy()), user, np.int32), places)
        return counter

    def add(self, users: NDArray[np.int32], places: NDArray[np.int32]) -> None:
        """Count some check-ins, in order."""
        at, sizes = 0, (int(users.max(initial=NONE)) + 1, int(places.max(initial=NONE)) + 1)
        while at < len(users):
            at = _count_all(self.with_room(*sizes), users, places, at)

    def follow(self, block: Block) -> None:
        """Apply a block to its graph, and count it too."""
        done, rows = 0, block.rows

        def count_up_to(stop: int) -> None:
            nonlocal done
            counted, done = rows[done:stop][rows["is_news"][done:stop]], stop
            self.add(counted["user"].copy(), counted["place"].copy())

        def forget(kind: Entity, user: int) -> None:
            count_up_to(int(np.flatnonzero(rows["is_news"]).max(initial=NONE)) + 1)
            self.forget(user)

        block.graph.on_exit.append(forget)
        block.apply()
        block.graph.on_exit.remove(forget)
        count_up_to(len(rows))

    def with_room(self, users: int, places: int) -> Counts:
        """Return the counts, ready for a check-in of any of that many users and places."""
        methods, lists, history, lengths, records, own = self.counts
        if methods and (users > len(lengths) or places > len(records) or adjacency.is_crowded(lists)):
            lists = adjacency.rebuilt(lists) if adjacency.is_crowded(lists) else lists
            rings = with_row(history, users - 1), with_row(lengths, users - 1)
            self.counts = Counts(methods, lists, *rings, with_row(records, places - 1), own)
        return self.counts

    def forget(self, user: int) -> None:
        self.counts.history[user : user + 1] = self.counts.lengths[user : user + 1] = 0

    def __getstate__(self) -> Counts:
        return self.counts._replace(lists=adjacency.listed(self.counts.lists))  # type: ignore[arg-type]

    def __setstate__(self, state: Counts) -> None:
        self.counts = Counts(state.methods, adjacency.build(state.lists), *map(np.copy, state[2:]))  # type: ignore[arg-type]


@direct
@kernel
def count(counts: Counts, user: int, place: int) -> None:
    length, ring = counts.lengths[user], counts.history[user]
    adjacency.add(counts.lists, _EVERYONE, place, 1)
    if length and counts.methods > MARKOV:
        last = ring[(length - 1) % len(ring)]
        adjacency.add(counts.lists, last + 2, place, 1)
        counts.places[last]["moves"] += 1
    ring[length % len(ring)], counts.lengths[user] = place, length + 1


@routine
def write_ranking(
    counts: Counts, graph: Arrays | None, method: int, user: int, new_only: bool, ranking: NDArray[np.int32]
) -> None:
    """Fill a ranking with the best places that the graph may offer to the user, or with NONE where there are no more.

    `most-visited` goes by visits in the window, the latest first among equals. `markov` adds where the user went from
    their last place before, and the share of everyone's moves from there. All go on with the most visited of all.
    """
    scores, own, size = counts.places, counts.own[: _score_own(counts, method, user)], 0
    moves = _listed(counts, own[0] + 2 if method == MARKOV and len(own) else NONE)
    for place in own:
        if len(moves):
            scores[place]["score"] += adjacency.count(counts.lists, own[0] + 2, place) / scores[own[0]]["moves"]
        if not new_only and _may_offer(graph, user, place, False):
            size = insert(ranking, size, place, scores["score"])
    for entry in moves:  # by falling count, so none of these that is taken drops out again
        place, share = entry["member"], entry["count"] / scores[own[0]]["moves"]
        if size == len(ranking) and share <= scores[ranking[-1]]["score"]:
            break
        if not scores[place]["score"] and _may_offer(graph, user, place, new_only):
            scores[place]["score"] = share
            size = insert(ranking, size, place, scores["score"])
    for entry in _listed(counts, _EVERYONE):
        if size == len(ranking):
            break
        if not scores[entry["member"]]["score"] and _may_offer(graph, user, entry["member"], new_only):
            ranking[size], size = entry["member"], size + 1
    for place in own:
        scores[place]["score"] = 0
    for place in ranking[:size]:
        scores[place]["score"] = 0
    ranking[size:] = NONE


@kernel
def _score_own(counts: Counts, method: int, user: int) -> int:
    """List the distinct places of the user's window, latest first, and return their number."""
    if method == POPULAR or user == NONE:
        return 0
    ring, stop, size = counts.history[user], counts.lengths[user], 0
    start = max(0, stop - len(ring))
    for at in range(stop - 1, start - 1, -1):
        place = ring[at % len(ring)]
        if not counts.places[place]["score"]:
            counts.own[size], size = place, size + 1
        is_move = method == MARKOV and at > start and ring[(at - 1) % len(ring)] == counts.own[0]
        counts.places[place]["score"] += 1 + is_move * (stop - start)
    for place in counts.own[:size]:
        counts.places[place]["score"] /= stop - start
    return size


@kernel
def _may_offer(graph: Arrays | None, user: int, place: int, new_only: bool) -> bool:
    if graph is None:
        return True
    return schema.may_offer(graph, user, place) and not (new_only and schema.has_visited(graph, user, place))


@inlined
def _listed(counts: Counts, key: int) -> NDArray[np.void]:
    start, stop = adjacency.bounds(counts.lists, key)
    return counts.lists.entries[start:stop]


@direct
@kernel
def _count_all(counts: Counts, users: NDArray[np.int32], places: NDArray[np.int32], start: int) -> int:
    for at in range(start, len(users)):
        if adjacency.is_crowded(counts.lists):
            return at
        count(counts, users[at], places[at])
    return len(users)
