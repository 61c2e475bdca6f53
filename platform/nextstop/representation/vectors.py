"""The joint embeddings, as followers hold them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.graph.directory import with_row
from nextstop.graph.entities import Entity, Relation
from nextstop.graph.layout import NONE
from nextstop.kernel import kernel

FITS = ("visit_fit", "also_visit_fit")


class Rows(NamedTuple):
    rows: NDArray[np.int64]
    values: NDArray[np.float32]  # (rows, width)


class VectorUpdate(NamedTuple):
    """New joint embeddings for the entities that a block of check-ins touched."""

    entities: dict[Entity, Rows]
    relations: NDArray[np.float32]  # (Relation, dimensions)


class Tables:
    """One row of floats for each entity. A row that was never written, or whose entity has left, is zeros."""

    def __init__(self, width: int) -> None:
        self.by_kind = {kind: np.zeros((0, width), np.float32) for kind in Entity}

    def write(self, entities: dict[Entity, Rows]) -> None:
        for kind, (rows, values) in entities.items():
            self.reaching(kind, rows)[rows] = values

    def reaching(self, kind: Entity, rows: NDArray[np.int64]) -> NDArray[np.float32]:
        """One kind's table, made long enough for those rows."""
        self.by_kind[kind] = with_row(self.by_kind[kind], int(rows.max(initial=NONE)))
        return self.by_kind[kind]

    def forget(self, kind: Entity, row: int) -> None:
        for each in (kind, Entity.RPOI) if kind == Entity.PLACE else (kind,):
            self.by_kind[each][row : row + 1] = 0

    def state(self) -> dict[str, NDArray[np.float32]]:
        return {kind.name.lower(): table.copy() for kind, table in self.by_kind.items()}

    def restore(self, state: dict[str, NDArray[np.float32]]) -> None:
        self.by_kind = {kind: state[kind.name.lower()].copy() for kind in Entity}


class Vectors(Tables):
    """Embeddings reach the policy as scores, which are small and cannot memorise the answer."""

    def __init__(self, dimensions: int) -> None:
        super().__init__(dimensions)
        self.relations = np.zeros((len(Relation), dimensions), np.float32)

    def apply(self, update: VectorUpdate) -> None:
        self.write(update.entities)
        self.relations = update.relations.copy()

    def fits(self, user: int, last_place: int, candidates: NDArray[np.int32]) -> NDArray[np.float32]:
        """How well (user, visit, candidate) and (last place, also visit, candidate) translate: (candidates, FITS)."""
        fits, tables = np.zeros((len(FITS), len(candidates)), np.float32), self.by_kind
        visit, also_visit = self.relations[Relation.VISIT], self.relations[Relation.ALSO_VISIT]
        _fit(tables[Entity.USER], user, visit, tables[Entity.PLACE], candidates, fits[0])
        _fit(tables[Entity.PLACE], last_place, also_visit, tables[Entity.RPOI], candidates, fits[1])
        return fits.T

    def state(self) -> dict[str, NDArray[np.float32]]:
        return super().state() | {"relations": self.relations.copy()}

    def restore(self, state: dict[str, NDArray[np.float32]]) -> None:
        super().restore(state)
        self.relations = state["relations"].copy()


@kernel
def _fit(heads: NDArray, head: int, relation: NDArray, tails: NDArray, candidates: NDArray, fits: NDArray) -> None:
    """`1 / (1 + f)` for the distance `f` of DRPR eq. 9. It stays 0 where either end has no embedding yet."""
    if not _is_embedded(heads, head):
        return
    for i, tail in enumerate(candidates):
        if _is_embedded(tails, tail):
            distance = np.float32(0)
            for axis in range(len(relation)):
                distance += abs(heads[head, axis] + relation[axis] - tails[tail, axis])
            fits[i] = 1 / (1 + distance)


@kernel
def _is_embedded(table: NDArray, row: int) -> bool:
    return 0 <= row < len(table) and table[row, 0] != 0
