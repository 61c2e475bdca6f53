"""Counted neighbour lists, each always sorted by count.

One tally holds every relation of the graph. A list has an integer key; its members are rows of users, places or
categories. Looking up a count takes constant time, changing one by 1 takes logarithmic time, and the top members of
a list are its first entries, so a reader that stops early pays the same at a hub as anywhere else.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.kernel import kernel

SLOT = np.dtype([("key", "i8"), ("member", "i4"), ("entry", "i4")])  # key 0 marks a free slot
ENTRY = np.dtype([("member", "i4"), ("count", "i4")])
USAGE = np.dtype([("slots", "i8"), ("entries", "i8"), ("longest", "i8")])
EDGE = np.dtype([("key", "i8"), ("member", "i4"), ("count", "i4")])

_HEAD = -1  # the pseudo-member whose entry precedes a list, holding its length (`member`) and capacity (`count`)
_CHANGES = 64  # no step of the graph adds more members than this between two calls of `is_crowded`


class Tally(NamedTuple):
    slots: NDArray[np.void]  # a hash table with linear probing, from (key, member) to an index into `entries`
    entries: NDArray[np.void]  # the lists, end to end
    usage: NDArray[np.void]  # one record


def build(edges: NDArray[np.void]) -> Tally:
    """A tally of `edges` (grouped by key, highest count first), with room to grow."""
    lengths = np.diff(np.flatnonzero(np.diff(edges["key"], prepend=0, append=0)))
    size = len(edges) + len(lengths)
    slots = 1 << (2 * size + 16 * _CHANGES).bit_length()
    entries = 4 * size + 4 * _CHANGES * (int(lengths.max(initial=0)) + 16)
    tally = Tally(np.zeros(slots, SLOT), np.zeros(entries, ENTRY), np.zeros(1, USAGE))
    _add_all(tally, edges)
    return tally


def edges(tally: Tally) -> NDArray[np.void]:
    """All that the tally holds, in the order `build` takes. Nothing that was removed leaves a trace in it."""
    heads = tally.slots[(tally.slots["key"] != 0) & (tally.slots["member"] == _HEAD)]
    heads = heads[np.argsort(heads["key"])]
    lengths = tally.entries["member"][heads["entry"]]
    found = np.empty(lengths.sum(), EDGE)
    entries = np.arange(len(found)) + np.repeat(heads["entry"] + 1 - (lengths.cumsum() - lengths), lengths)
    found["key"] = np.repeat(heads["key"], lengths)
    found[["member", "count"]] = tally.entries[entries]
    return found


@kernel
def is_crowded(tally: Tally) -> bool:
    """Whether the tally must be built anew before the graph's next step."""
    usage = tally.usage[0]
    spare = len(tally.entries) - usage["entries"]
    return usage["slots"] + 2 * _CHANGES > 0.7 * len(tally.slots) or spare < 2 * _CHANGES * (usage["longest"] + 4)


@kernel
def count(tally: Tally, key: int, member: int) -> int:
    slot = tally.slots[_find(tally, key, member)]
    return tally.entries[slot["entry"]]["count"] if slot["key"] else 0


@kernel
def bounds(tally: Tally, key: int) -> tuple[int, int]:
    """Where one list starts and stops in `entries`."""
    slot = tally.slots[_find(tally, key, _HEAD)]
    length = tally.entries[slot["entry"]]["member"] if slot["key"] else 0
    return slot["entry"] + 1, slot["entry"] + 1 + length


@kernel
def add(tally: Tally, key: int, member: int, change: int) -> int:
    """Change a member's count, and return it. At zero the member leaves its list."""
    slot = tally.slots[_find(tally, key, member)]
    at = slot["entry"] if slot["key"] else _append(tally, key, member)
    head = tally.slots[_find(tally, key, _HEAD)]["entry"]
    entries, end = tally.entries, head + 1 + tally.entries[head]["member"]
    new = entries[at]["count"] + change
    # Swapping with the far end of a run of equal counts passes the whole run in one move.
    while at > head + 1 and entries[at - 1]["count"] < new:
        at = _move(tally, key, _first_at_most(entries, head + 1, at, entries[at - 1]["count"]), at)
    while at + 1 < end and entries[at + 1]["count"] > new:
        at = _move(tally, key, _first_at_most(entries, at + 1, end, entries[at + 1]["count"] - 1) - 1, at)
    if new:
        _put(tally, key, member, new, at)
        return new
    _free(tally, _find(tally, key, member))
    entries[head]["member"] -= 1
    if entries[head]["member"] == 0:
        _free(tally, _find(tally, key, _HEAD))
    return 0


@kernel
def _add_all(tally: Tally, edges: NDArray[np.void]) -> None:
    start = 0
    for end in range(1, len(edges) + 1):
        if end == len(edges) or edges[end]["key"] != edges[start]["key"]:
            head = _allocate(tally, edges[start]["key"], end - start, end - start + (end - start) // 4 + 1)
            for i in range(start, end):
                _put(tally, edges[i]["key"], edges[i]["member"], edges[i]["count"], head + 1 + i - start)
            start = end


@kernel
def _append(tally: Tally, key: int, member: int) -> int:
    slot = tally.slots[_find(tally, key, _HEAD)]
    head = slot["entry"] if slot["key"] else _allocate(tally, key, 0, 1)
    length = tally.entries[head]["member"]
    if length == tally.entries[head]["count"]:
        old, head = head, _allocate(tally, key, length, 2 * length)
        for i in range(1, length + 1):
            _move(tally, key, old + i, head + i)
    tally.entries[head]["member"] = length + 1
    _put(tally, key, member, 0, head + 1 + length)
    return head + 1 + length


@kernel
def _allocate(tally: Tally, key: int, length: int, capacity: int) -> int:
    usage = tally.usage[0]
    head = usage["entries"]
    usage["entries"] += 1 + capacity
    usage["longest"] = max(usage["longest"], capacity)
    _put(tally, key, _HEAD, capacity, head)
    tally.entries[head]["member"] = length
    return head


@kernel
def _move(tally: Tally, key: int, source: int, target: int) -> int:
    _put(tally, key, tally.entries[source]["member"], tally.entries[source]["count"], target)
    return source


@kernel
def _put(tally: Tally, key: int, member: int, count: int, at: int) -> None:
    slot = tally.slots[_find(tally, key, member)]
    tally.usage[0]["slots"] += slot["key"] == 0
    slot["key"], slot["member"], slot["entry"] = key, member, at
    tally.entries[at]["member"], tally.entries[at]["count"] = member, count


@kernel
def _first_at_most(entries: NDArray[np.void], low: int, high: int, count: int) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if entries[middle]["count"] > count else (low, middle)
    return low


@kernel
def _home(tally: Tally, key: int, member: int) -> int:
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(member + 1) * np.uint64(0xC2B2AE3D27D4EB4F)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return int(np.int64(mixed >> np.uint64(32))) & (len(tally.slots) - 1)


@kernel
def _find(tally: Tally, key: int, member: int) -> int:
    """The slot that holds the pair, or the free one that would."""
    slots, at = tally.slots, _home(tally, key, member)
    while slots[at]["key"] and (slots[at]["key"] != key or slots[at]["member"] != member):
        at = (at + 1) & (len(slots) - 1)
    return at


@kernel
def _free(tally: Tally, hole: int) -> None:
    """Empty a slot, and pull later ones back so that no probe stops short of them."""
    slots, mask = tally.slots, len(tally.slots) - 1
    at = (hole + 1) & mask
    while slots[at]["key"]:
        if (at - _home(tally, slots[at]["key"], slots[at]["member"])) & mask >= (at - hole) & mask:
            slots[hole] = slots[at]
            hole = at
        at = (at + 1) & mask
    slots[hole]["key"] = 0
    tally.usage[0]["slots"] -= 1
