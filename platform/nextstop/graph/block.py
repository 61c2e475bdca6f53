"""Many check-ins at once, as rows of integers that kernels go through without Python."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.records import Checkin, Place
from nextstop.checkins.stream import Checkins
from nextstop.graph import counting, places
from nextstop.graph.config import GraphConfig
from nextstop.graph.graph import Graph
from nextstop.graph.schema import DAY_S, NONE, Arrays
from nextstop.numerics.kernels import direct, kernel

ROW = np.dtype(
    [
        ("time_s", "f8"),
        ("user", "i4"),
        ("place", "i4"),
        ("utc_offset_s", "i4"),
        ("is_single", "?"),  # it must go through `Graph.add`, as it brings a name or may make users expire
        ("is_news", "?"),  # once it has been counted
    ],
    align=True,
)


class Block:
    """Check-ins on their way into one graph. Their ids are looked up once, here."""

    def __init__(self, graph: Graph, checkins: Checkins | Sequence[Checkin]) -> None:
        self.graph, self._checkins, self.rows = graph, checkins, np.zeros(len(checkins), ROW)
        self.user_ids: Sequence[str]
        if isinstance(checkins, Checkins):
            self.user_ids, self._poi_ids = checkins.values("user_id"), checkins.values("poi_id")
            self.rows["time_s"], self.rows["utc_offset_s"] = checkins.times_s, checkins.table["utc_offset_s"]
            said = [checkins.table[name].is_valid() for name in places.SAID]
            said.append(checkins.table["private"].fill_null(False))
            self._said = np.packbits(np.array(said, bool), axis=0, bitorder="little")[0]
        else:
            self.user_ids, described, self.rows["time_s"], self.rows["utc_offset_s"] = zip(*checkins, strict=True)
            self._poi_ids = [place.poi_id for place in described]
            self._said = ~np.fromiter(map(places.blanks, described), np.uint8)
        self._look_up(0)
        if graph.config.idle_days:
            days = np.maximum.accumulate(np.append(graph.time_s, self.rows["time_s"]) // DAY_S)
            self.rows["is_single"] |= np.diff(days) > 0

    @property
    def visitors(self) -> list[str]:
        """The users of the check-ins that were news."""
        is_news = self.rows["is_news"]
        return list(self.user_ids) if is_news.all() else [self.user_ids[at] for at in np.flatnonzero(is_news).tolist()]

    def apply(self) -> None:
        """Count all of the check-ins, as `Graph.add` would one by one."""
        for at, checkin in self.singles(lambda start: _count_all(self.graph.arrays, self.rows, start)):
            self.add(at, checkin)

    def singles(self, advance: Callable[[int], int]) -> Iterator[tuple[int, Checkin]]:
        """Go through the block, and yield the rows that `is_single`, each of which the caller must `add`.

        `advance` is a kernel that counts rows from a start on. It returns where it stopped: at a single row at the
        latest, or where the graph `needs_tending`.
        """
        records, is_single, at = self._records(), self.rows["is_single"], 0
        while at < len(is_single):
            if is_single[at]:
                checkin = records.get(at) or self._records([at])[at]
                self.rows["user"][at], self.rows["place"][at], _ = self.graph.rows_of(checkin)
                yield at, checkin
                at += 1
            else:
                at = advance(at)
                self.graph.tend()

    def add(self, at: int, checkin: Checkin) -> bool:
        """Count a single row, and return whether it was news."""
        graph, users = self.graph, len(self.graph.users) + (checkin.user_id not in self.graph.users)
        had, is_news = self.rows["user"][at], graph.add(checkin)
        self.rows[at] = checkin.time_s, *graph.rows_of(checkin)[:2], checkin.utc_offset_s, True, is_news
        if len(graph.users) < users or had not in (NONE, self.rows["user"][at]):  # others have expired, or this one
            self._look_up(at + 1)
        return is_news

    def _look_up(self, start: int) -> None:
        rows, graph = self.rows[start:], self.graph
        rows["user"] = graph.users.find_all(self.user_ids[start:])
        rows["place"] = graph.places.find_all(self._poi_ids[start:])
        is_known = rows["place"] != NONE
        rows["is_single"] |= ~is_known | (rows["user"] == NONE)
        rows["is_single"][is_known] |= self._said[start:][is_known] & graph.blanks[rows["place"][is_known]] > 0

    def _records(self, rows: list[int] | None = None) -> dict[int, Checkin]:
        rows, checkins = rows or np.flatnonzero(self.rows["is_single"]).tolist(), self._checkins
        found = checkins.take(rows) if isinstance(checkins, Checkins) else map(checkins.__getitem__, rows)
        return dict(zip(rows, found, strict=True))


@functools.cache
def load_kernels() -> None:
    """Count some made-up check-ins in a graph of their own, so that no real one waits for a kernel to load."""
    graph, spots = Graph(GraphConfig(), PrivacyConfig()), [Place(name, 1.0, 1.0) for name in "ab"]
    checkins = [Checkin(user, spot, float(time_s), 0) for user in "abcde" for time_s, spot in enumerate(spots)]
    for _ in range(2):
        Block(graph, checkins).apply()
    graph.is_duplicate(checkins[0])
    graph.erase(["a"])


@kernel
def count(graph: Arrays, row: np.void) -> None:
    """Count a row that is not single."""
    row["is_news"] = counting.is_news(graph, row["user"], row["place"], row["time_s"])
    if row["is_news"]:
        counting.admit(graph, row["user"], row["place"], row["time_s"], row["utc_offset_s"])


@direct
@kernel
def _count_all(graph: Arrays, rows: NDArray[np.void], start: int) -> int:
    for at in range(start, len(rows)):
        if rows[at]["is_single"] or counting.needs_tending(graph):
            return at
        count(graph, rows[at])
    return len(rows)
