"""What is remembered of an erasure, so that nothing brings the person back: hashes, and a time."""

import hashlib
import math
import secrets
import time
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple, Self

from nextstop.checkins.records import Checkin
from nextstop.checkins.validation.rules import MAX_AHEAD_S
from nextstop.graph.events import Erasure
from nextstop.graph.graph import Graph

HASH_BYTES = 20


def hashed(id_: str, salt: bytes) -> bytes:
    """Return a hash of an id that means nothing to anyone without the salt."""
    return hashlib.blake2b(id_.encode(), key=salt, digest_size=HASH_BYTES).digest()


class Tombstone(NamedTuple):
    salt: bytes
    user_hash: bytes  # empty if it is about places alone
    until_s: float  # the user's check-ins up to this time are erased, and later ones are a new user's
    place_hashes: tuple[bytes, ...] = ()  # of erased users' private places

    def to_json(self) -> list[Any]:
        return [self.salt.hex(), self.user_hash.hex(), self.until_s, [each.hex() for each in self.place_hashes]]

    @classmethod
    def from_json(cls, values: list[Any]) -> Self:
        salt, user_hash, until_s, place_hashes = values
        return cls(bytes.fromhex(salt), bytes.fromhex(user_hash), until_s, tuple(map(bytes.fromhex, place_hashes)))


class Tombstones:
    """A set of tombstones, which can be asked about ids."""

    def __init__(self, stones: Iterable[Tombstone] = ()) -> None:
        self._stones: dict[Tombstone, None] = {}
        self._until_s: dict[bytes, dict[bytes, float]] = {}  # by salt, then by user
        self._places: set[bytes] = set()
        self.extend(stones)

    def __iter__(self) -> Iterator[Tombstone]:
        return iter(self._stones)

    def __contains__(self, stone: Tombstone) -> bool:
        return stone in self._stones

    @property
    def salt(self) -> bytes:
        """The salt for further tombstones: every other one would cost each check-in another hash."""
        return next(iter(self._until_s), None) or secrets.token_bytes(32)

    def extend(self, stones: Iterable[Tombstone]) -> None:
        for stone in stones:
            self._stones[stone], until_s = None, self._until_s.setdefault(stone.salt, {})
            until_s[stone.user_hash] = max(stone.until_s, until_s.get(stone.user_hash, -math.inf))
            self._places.update(stone.place_hashes)

    def until_s(self, user_id: str) -> float:
        """Return the time up to which a user's check-ins are erased, or minus infinity if they never were."""
        latest_s = -math.inf
        for salt, until_s in self._until_s.items():
            latest_s = max(latest_s, until_s.get(hashed(user_id, salt), latest_s))
        return latest_s

    def has_place(self, poi_id: str) -> bool:
        """Return whether a place was an erased user's private place."""
        return any(hashed(poi_id, salt) in self._places for salt in self._until_s)


def tombstones_for(graph: Graph, erasure: Erasure, salt: bytes) -> list[Tombstone]:
    """Return the tombstones of an erasure that is about to be applied. They do not say whose each place was."""
    now_s = math.ceil(time.time() * 1e6) / 1e6
    # A device's clock may run fast, so a check-in that is being erased can be dated later than this.
    stones = [Tombstone(salt, hashed(each, salt), max(now_s, graph.last_s(each))) for each in erasure.user_ids]
    places = tuple(sorted(hashed(poi_id, salt) for poi_id in erasure.private_places))
    return [*stones, Tombstone(salt, b"", now_s, places)] if places else stones


class TombstoneMatcher:
    """Finds, among the users and places that a graph has now, those that tombstones are about."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._ids = graph, [*graph.users.rows, *graph.places.rows]
        self._by_hash: dict[bytes, dict[bytes, str]] = {}  # by salt

    def events(self, stones: Collection[Tombstone]) -> list[Erasure | Checkin]:
        """Return the erasure that tombstones stand for, and then the users' check-ins from after it, which stay."""
        until_s, places = dict[str, float](), list[str]()
        for stone in stones:
            if stone.salt not in self._by_hash:
                self._by_hash[stone.salt] = {hashed(id_, stone.salt): id_ for id_ in self._ids}
            ids = self._by_hash[stone.salt]
            places += [ids[each] for each in stone.place_hashes if each in ids]
            if user_id := ids.get(stone.user_hash):
                until_s[user_id] = max(stone.until_s, until_s.get(user_id, -math.inf))
        later = [
            checkin
            for user_id, erased_s in until_s.items()
            for checkin in self._graph.checkins_of(user_id)
            if checkin.time_s > erased_s + MAX_AHEAD_S
        ]
        return [Erasure(tuple(until_s), tuple(places)), *later] if stones else []
