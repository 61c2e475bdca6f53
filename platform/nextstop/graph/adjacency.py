"""Counted neighbour lists, each always sorted by count.

One structure holds every relation of the graph. A list has an integer key; its members are rows of users, places or
categories. Looking up a count takes constant time, changing one by 1 takes logarithmic time, and the top members of
a list are its first entries, so a reader that stops early pays the same at a hub as anywhere else.

Each list carries its own hash table, beside its entries. A query asks a few lists about many members, and so reads
a few stretches of memory however large the graph.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.numerics.kernels import direct, kernel, routine

HEAD = np.dtype([("key", "i8"), ("start", "i4"), ("length", "i4"), ("size", "i4")])  # key 0 marks a free one
# The two cells are part of the list's hash table. Each holds a member's rank, counted from 1, or else 0.
ENTRY = np.dtype([("member", "i4"), ("count", "i4"), ("even_cell", "i4"), ("odd_cell", "i4")])
USAGE = np.dtype([("heads", "i8"), ("entries", "i8"), ("longest", "i8")])

_CHANGES = 64  # no step of the graph adds more members than this between two calls of `is_crowded`
_SLACK = 8  # a list is built with room for one more in this many


class Adjacency(NamedTuple):
    heads: NDArray[np.void]  # a hash table with linear probing, from a key to where its list is in `entries`
    entries: NDArray[np.void]  # the lists, end to end, each with room to grow
    usage: NDArray[np.void]  # one record


class Lists(NamedTuple):
    """End to end, in order of key, each with its highest count first."""

    keys: NDArray[np.int64]  # these two for each list
    lengths: NDArray[np.int32]
    members: NDArray[np.int32]
    counts: NDArray[np.int32]


def empty() -> Adjacency:
    return _with_room(np.empty(0, np.int32))


def build(lists: Lists) -> Adjacency:
    _add_all(adjacency := _with_room(lists.lengths), lists)
    return adjacency


def rebuilt(adjacency: Adjacency) -> Adjacency:
    """Return the same lists, without the space that they have moved out of, and with new room to grow."""
    _copy_all(adjacency, new := _with_room(adjacency.heads["length"][adjacency.heads["key"] != 0]))
    return new


def listed(adjacency: Adjacency, first_key: int = 1, last_key: int = 2**63 - 1) -> Lists:
    """Return the lists with those keys. Nothing that was removed leaves a trace in them."""
    heads = adjacency.heads[(adjacency.heads["key"] >= first_key) & (adjacency.heads["key"] <= last_key)]
    heads, total = heads[np.argsort(heads["key"])], heads["length"].sum()
    lists = Lists(heads["key"].copy(), heads["length"].copy(), np.empty(total, np.int32), np.empty(total, np.int32))
    _list_all(adjacency, heads, lists)
    return lists


def _with_room(lengths: NDArray[np.integer]) -> Adjacency:
    sizes = lengths + lengths // _SLACK
    size, longest = int(sizes.sum()), int(sizes.max(initial=0))
    entries = size + size // 2 + 4 * _CHANGES * (longest + 16)  # memory is not taken until it is written
    return Adjacency(
        np.zeros(5 * len(lengths) // 2 + 16 * _CHANGES, HEAD), np.zeros(entries, ENTRY), np.zeros(1, USAGE)
    )


@direct
@kernel
def is_crowded(adjacency: Adjacency) -> bool:
    """Return whether the lists must be rebuilt before the graph's next step."""
    usage = adjacency.usage[0]
    spare = len(adjacency.entries) - usage["entries"]
    return usage["heads"] + _CHANGES > 0.7 * len(adjacency.heads) or spare < 2 * _CHANGES * (usage["longest"] + 4)


@kernel
def count(adjacency: Adjacency, key: int, member: int) -> int:
    head = adjacency.heads[_find(adjacency, key)]
    rank = _cell(adjacency, head, _cell_of(adjacency, head, member)) if head["key"] else 0
    return adjacency.entries[head["start"] + rank - 1]["count"] if rank else 0


@kernel
def bounds(adjacency: Adjacency, key: int) -> tuple[int, int]:
    """Return where one list starts and stops in `entries`."""
    head = adjacency.heads[_find(adjacency, key)]
    return head["start"], head["start"] + head["length"]


@routine
def add(adjacency: Adjacency, key: int, member: int, change: int) -> int:
    """Change a member's count, and return it. At zero the member leaves its list."""
    slot = _find(adjacency, key)
    head, entries = adjacency.heads[slot], adjacency.entries
    rank = _cell(adjacency, head, _cell_of(adjacency, head, member)) if head["key"] else 0
    if not rank:
        if head["length"] == head["size"]:
            _move(adjacency, head, key, adjacency, head["start"], head["length"], head["size"] + head["size"] // 2 + 1)
        rank = _append(adjacency, head, member, 0)
    start, end, at = head["start"], head["start"] + head["length"], head["start"] + rank - 1
    new = entries[at]["count"] = entries[at]["count"] + change
    # Swapping with the far end of a run of equal counts passes the whole run in one move.
    while at > start and entries[at - 1]["count"] < new:
        at = _swap(adjacency, head, at, _first_at_most(entries, start, at, entries[at - 1]["count"]))
    while at + 1 < end and entries[at + 1]["count"] > new:
        at = _swap(adjacency, head, at, _first_at_most(entries, at + 1, end, entries[at + 1]["count"] - 1) - 1)
    if not new:
        _free_cell(adjacency, head, _cell_of(adjacency, head, member))
        head["length"] -= 1
        if not head["length"]:
            _free_head(adjacency, slot)
    return new


@kernel
def _add_all(adjacency: Adjacency, lists: Lists) -> None:
    start = 0
    for i, length in enumerate(lists.lengths):
        head = adjacency.heads[_find(adjacency, lists.keys[i])]
        _move(adjacency, head, lists.keys[i], adjacency, 0, 0, length + length // _SLACK)
        for at in range(start, start + length):
            _append(adjacency, head, lists.members[at], lists.counts[at])
        start += length


@kernel
def _copy_all(old: Adjacency, new: Adjacency) -> None:
    for head in old.heads:
        key, length = head["key"], head["length"]
        if length:
            _move(new, new.heads[_find(new, key)], key, old, head["start"], length, length + length // _SLACK)


@kernel
def _list_all(adjacency: Adjacency, heads: NDArray[np.void], lists: Lists) -> None:
    at = 0
    for head in heads:
        for entry in adjacency.entries[head["start"] : head["start"] + head["length"]]:
            lists.members[at], lists.counts[at] = entry["member"], entry["count"]
            at += 1


@kernel
def _move(adjacency: Adjacency, head: np.void, key: int, source: Adjacency, start: int, length: int, size: int) -> None:
    """Give a list fresh space for `size` members, and fill it from a stretch of `source`."""
    usage = adjacency.usage[0]
    usage["heads"] += head["key"] == 0
    head["key"], head["start"], head["length"], head["size"] = key, usage["entries"], 0, size
    usage["entries"] += size
    usage["longest"] = max(usage["longest"], size)
    for entry in source.entries[start : start + length]:
        _append(adjacency, head, entry["member"], entry["count"])


@kernel
def _append(adjacency: Adjacency, head: np.void, member: int, count: int) -> int:
    entry = adjacency.entries[head["start"] + head["length"]]
    entry["member"], entry["count"] = member, count
    head["length"] += 1
    _set_cell(adjacency, head, _cell_of(adjacency, head, member), head["length"])
    return head["length"]


@kernel
def _swap(adjacency: Adjacency, head: np.void, at: int, to: int) -> int:
    a, b = adjacency.entries[at], adjacency.entries[to]
    cell_of_a, cell_of_b = _cell_of(adjacency, head, a["member"]), _cell_of(adjacency, head, b["member"])
    _set_cell(adjacency, head, cell_of_a, to - head["start"] + 1)
    _set_cell(adjacency, head, cell_of_b, at - head["start"] + 1)
    a["member"], a["count"], b["member"], b["count"] = b["member"], b["count"], a["member"], a["count"]
    return to


@kernel
def _first_at_most(entries: NDArray[np.void], low: int, high: int, count: int) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if entries[middle]["count"] > count else (low, middle)
    return low


@kernel
def _home(number: int, size: int) -> int:
    """Where in a hash table of that size the search for a number starts."""
    mixed = np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return int(np.int64(mixed >> np.uint64(33))) * size >> 31


@kernel
def _next(at: int, size: int) -> int:
    return at + 1 if at + 1 < size else 0


@kernel
def _belongs_in(hole: int, at: int, home: int, size: int) -> bool:
    """Whether what is at `at` must be pulled back into a hole, so that a search from its home still finds it."""
    return (at - home) % size >= (at - hole) % size


@kernel
def _find(adjacency: Adjacency, key: int) -> int:
    """The slot in `heads` that holds a key, or the free one that would."""
    heads, at = adjacency.heads, _home(key, len(adjacency.heads))
    while heads[at]["key"] and heads[at]["key"] != key:
        at = _next(at, len(heads))
    return at


@kernel
def _free_head(adjacency: Adjacency, hole: int) -> None:
    heads, at = adjacency.heads, _next(hole, len(adjacency.heads))
    while heads[at]["key"]:
        if _belongs_in(hole, at, _home(heads[at]["key"], len(heads)), len(heads)):
            heads[hole] = heads[at]
            hole = at
        at = _next(at, len(heads))
    heads[hole]["key"] = heads[hole]["length"] = heads[hole]["size"] = 0
    adjacency.usage[0]["heads"] -= 1


@kernel
def _cell(adjacency: Adjacency, head: np.void, cell: int) -> int:
    entry = adjacency.entries[head["start"] + (cell >> 1)]
    return entry["odd_cell"] if cell & 1 else entry["even_cell"]


@kernel
def _member_in(adjacency: Adjacency, head: np.void, cell: int) -> int:
    return adjacency.entries[head["start"] + _cell(adjacency, head, cell) - 1]["member"]


@kernel
def _set_cell(adjacency: Adjacency, head: np.void, cell: int, rank: int) -> None:
    entry = adjacency.entries[head["start"] + (cell >> 1)]
    if cell & 1:
        entry["odd_cell"] = rank
    else:
        entry["even_cell"] = rank


@kernel
def _cell_of(adjacency: Adjacency, head: np.void, member: int) -> int:
    """The cell of a list's hash table that leads to a member, or the free one that would."""
    cell = _home(member, 2 * head["size"])
    while _cell(adjacency, head, cell) and _member_in(adjacency, head, cell) != member:
        cell = _next(cell, 2 * head["size"])
    return cell


@kernel
def _free_cell(adjacency: Adjacency, head: np.void, hole: int) -> None:
    size = 2 * head["size"]
    cell = _next(hole, size)
    while _cell(adjacency, head, cell):
        if _belongs_in(hole, cell, _home(_member_in(adjacency, head, cell), size), size):
            _set_cell(adjacency, head, hole, _cell(adjacency, head, cell))
            hole = cell
        cell = _next(cell, size)
    _set_cell(adjacency, head, hole, 0)
