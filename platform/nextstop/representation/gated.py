"""RIRL's representation: users beside a static graph of places, whose vectors each visit moves through gates."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nextstop.graph.entities import Entity, Relation
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE
from nextstop.representation.base import Representation
from nextstop.representation.config import RepresentationConfig
from nextstop.representation.embeddings import EmbeddingRows, EmbeddingUpdate
from nextstop.representation.gates import UpdatingRules
from nextstop.representation.reward_gradients import RewardGradients, gradients
from nextstop.representation.traffic import traffic

_TAILS = (Entity.CATEGORY, Relation.BELONG_TO, "category"), (Entity.ZONE, Relation.LOCATE_AT, "zone")


class GatedModel(Representation[UpdatingRules]):
    def __init__(self, config: RepresentationConfig, seed: int, device: str = "cpu") -> None:
        super().__init__(
            config, seed, device, config.dimensions, lambda: UpdatingRules(config.dimensions, config.mixing_rate)
        )
        self._written: list[tuple[Entity, NDArray[np.int64], Tensor]] = []  # by the last block, in order

    def learn(self, graph: Graph, visits: dict[int, int]) -> EmbeddingUpdate:
        """Apply the updating rules, one visit after another."""
        self._random, self._written = np.random.default_rng([self._seed, graph.position]), []
        latest = [
            (time_s, user, place)
            for user, count in visits.items()
            for time_s, place in graph.window(user)[-count:][["time_s", "place"]].tolist()
        ]
        times_s, users, places = zip(*sorted(latest, key=lambda visit: visit[0]), strict=True)
        with torch.set_grad_enabled(self.config.feedback_rate > 0):
            zones, flows = traffic(graph, np.array(times_s))
            contexts = self.encoder.context(self._tensor(zones), self._tensor(flows))
            for user, place, context in zip(users, places, contexts, strict=True):
                self._visit(graph, user, place, context)
        changed = {}
        for kind in Entity:
            rows = np.unique(np.concatenate([np.empty(0, np.int64), *(r for k, r, _ in self._written if k == kind)]))
            changed[kind] = EmbeddingRows(rows, self.own.by_kind[kind][rows])
        return EmbeddingUpdate(changed, self.encoder.relations.numpy(force=True).copy())

    def _visit(self, graph: Graph, user: int, place: int, context: Tensor) -> None:
        rules, old_user, old_place = self.encoder, self._read(Entity.USER, user), self._read(Entity.PLACE, place)
        self._write(Entity.USER, user, rules.user(old_user, old_place, context))
        if not graph.arrays.places["shared"][place]:  # its vector would carry one visitor's habits to another
            self._write(Entity.PLACE, place, old_place)
            return
        self._write(Entity.PLACE, place, new_place := rules.place(old_place, old_user, context))
        table = self.own.reaching(Entity.PLACE, np.array([len(graph.arrays.places) - 1]))
        for kind, relation, field in _TAILS:
            tails = graph.arrays.places[field]
            if (tail := int(tails[place])) != NONE:
                self._write(kind, tail, new_tail := rules.tail(self._read(kind, tail), new_place, relation))
                siblings = np.flatnonzero(tails == tail)
                siblings = siblings[(siblings != place) & (table[siblings, 0] != 0)]
                self._write(Entity.PLACE, siblings, rules.siblings(self._tensor(table[siblings]), new_tail, relation))

    def _read(self, kind: Entity, row: int) -> Tensor:
        """An entity's vector. Its first is random, in the range of the sigmoid."""
        vector = self.own.reaching(kind, np.array([row]))[row]
        return self._tensor(vector.copy() if vector[0] else self._random.random(len(vector), np.float32))

    def _write(self, kind: Entity, rows: int | NDArray[np.int64], vectors: Tensor) -> None:
        self.own.by_kind[kind][rows] = vectors.numpy(force=True)
        self._written.append((kind, np.atleast_1d(rows), vectors))

    def _products(self, graph: Graph, feedback: Sequence[RewardGradients]) -> list[Tensor]:
        """The gradient reaches each vector that the last block changed, through the last visit that changed it."""
        written, self._written = self._written, []
        products, is_later = [], {kind: np.zeros(len(table), bool) for kind, table in self.own.by_kind.items()}
        for kind, rows, vectors in reversed(written):
            gradient = gradients(feedback, kind, rows) * ~is_later[kind][rows, None]
            products.append((vectors * self._tensor(gradient)).sum())
            is_later[kind][rows] = True
        return products

    def forget(self, kind: Entity, row: int) -> None:
        super().forget(kind, row)
        self._written = []
