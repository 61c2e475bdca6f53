"""The joint embeddings, as graph replicas hold them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.graph.entities import Entity, Relation
from nextstop.graph.id_index import with_row
from nextstop.graph.schema import NONE
from nextstop.numerics.kernels import kernel, single

FITS = ("visit_fit", "also_visit_fit")


class EmbeddingRows(NamedTuple):
    rows: NDArray[np.int64]
    values: NDArray[np.float32]  # (rows, width)

    def without(self, gone: Sequence[int]) -> "EmbeddingRows":
        is_kept = ~np.isin(self.rows, gone)
        return EmbeddingRows(self.rows[is_kept], self.values[is_kept])


class EmbeddingUpdate(NamedTuple):
    """New joint embeddings for the entities that a block of check-ins touched."""

    entities: dict[Entity, EmbeddingRows]
    relations: NDArray[np.float32]  # (Relation, dimensions)
    position: int | None = None  # of the stream when it was learned, if it takes effect only later


class Vectors(NamedTuple):
    """The embeddings that the default policy's features read."""

    users: NDArray[np.float32]
    places: NDArray[np.float32]
    rpois: NDArray[np.float32]
    relations: NDArray[np.float32]


class EntityTables:
    """One row of floats for each entity. A row that was never written, or whose entity has left, is zeros."""

    def __init__(self, width: int) -> None:
        self.by_kind = {kind: np.zeros((0, width), np.float32) for kind in Entity}

    def write(self, entities: dict[Entity, EmbeddingRows]) -> None:
        for kind, (rows, values) in entities.items():
            self.reaching(kind, rows)[rows] = values

    def read(self, kind: Entity, rows: NDArray[np.integer]) -> NDArray[np.float32]:
        """Zeros for NONE, too."""
        table = self.by_kind[kind]
        found, is_there = np.zeros((len(rows), table.shape[1]), np.float32), (rows >= 0) & (rows < len(table))
        found[is_there] = table[rows[is_there]]
        return found

    def reaching(self, kind: Entity, rows: NDArray[np.int64]) -> NDArray[np.float32]:
        """Return one kind's table, made long enough for those rows."""
        self.by_kind[kind] = with_row(self.by_kind[kind], int(rows.max(initial=NONE)))
        return self.by_kind[kind]

    def forget(self, kind: Entity, row: int) -> None:
        for each in (kind, Entity.RPOI) if kind == Entity.PLACE else (kind,):
            self.by_kind[each][row : row + 1] = 0

    def state(self) -> dict[str, NDArray[np.float32]]:
        return {kind.name.lower(): table.copy() for kind, table in self.by_kind.items()}

    def restore(self, state: dict[str, NDArray[np.float32]]) -> None:
        self.by_kind = {kind: state[kind.name.lower()].copy() for kind in Entity}


class Embeddings(EntityTables):
    """The default policy sees them as scores, which are small and cannot memorise the answer."""

    _pools: dict[tuple[Entity, ...], tuple[NDArray[np.float32], int]]
    _first_places: NDArray[np.float16]
    vectors: Vectors

    def __init__(self, dimensions: int) -> None:
        super().__init__(dimensions)
        self.relations = np.zeros((len(Relation), dimensions), np.float32)
        self._changed()

    def apply(self, update: EmbeddingUpdate) -> None:
        self.write(update.entities)
        self.relations = update.relations.copy()
        self._changed()

    def forget(self, kind: Entity, row: int) -> None:
        super().forget(kind, row)
        self._changed()

    def pooled(self, kinds: tuple[Entity, ...]) -> tuple[NDArray[np.float32], int]:
        """Return the mean embedding of the relations and of all entities of some kinds, and how many those are."""
        if kinds not in self._pools:
            tables = [self.relations, *(self.by_kind[kind] for kind in kinds)]
            count = max(1, sum(int(np.count_nonzero(table[:, 0])) for table in tables))
            self._pools[kinds] = np.sum([table.sum(0) for table in tables], axis=0) / np.float32(count), count
        return self._pools[kinds]

    def first_places(self, count: int) -> NDArray[np.float16]:
        """Return a copy that the queries between two changes share."""
        if len(self._first_places) != count:
            self._first_places = self.read(Entity.PLACE, np.arange(count)).astype(np.float16)
        return self._first_places

    def _changed(self) -> None:
        self._pools, self._first_places = {}, np.empty((0, 0), np.float16)
        tables = self.by_kind
        self.vectors = Vectors(tables[Entity.USER], tables[Entity.PLACE], tables[Entity.RPOI], self.relations)

    def state(self) -> dict[str, NDArray[np.float32]]:
        return super().state() | {"relations": self.relations.copy()}

    def restore(self, state: dict[str, NDArray[np.float32]]) -> None:
        super().restore(state)
        self.relations = state["relations"].copy()
        self._changed()


@kernel
def write_fits(
    records: NDArray[np.void], vectors: Vectors, user: int, last: int, candidates: NDArray[np.int32], fits: NDArray
) -> None:
    """Write how well (user, visit, place) and (last place, also visit, place) translate, into records with FITS.

    A private place fits nothing: its vector may have been learned from others' moves while it was public.
    """
    users, places, rpois, relations = vectors
    start = last if last != NONE and records[last]["shared"] else NONE
    for i, place in enumerate(candidates):
        if place != NONE and records[place]["shared"]:
            fits[i]["visit_fit"] = _fit(users, user, relations[Relation.VISIT.value], places, place)
            fits[i]["also_visit_fit"] = _fit(places, start, relations[Relation.ALSO_VISIT.value], rpois, place)


@kernel
def _fit(heads: NDArray, head: int, relation: NDArray, tails: NDArray, tail: int) -> float:
    """`1 / (1 + f)` for the distance `f` of DRPR eq. 9, or 0 where either end has no embedding yet."""
    if not (_is_embedded(heads, head) and _is_embedded(tails, tail)):
        return 0.0
    distance = single(0)
    for axis in range(len(relation)):
        distance += abs(heads[head, axis] + relation[axis] - tails[tail, axis])
    return 1 / (1 + distance)


@kernel
def _is_embedded(table: NDArray, row: int) -> bool:
    return 0 <= row < len(table) and table[row, 0] != 0
