"""Learning embeddings a block at a time, only where the block touched the graph (DRPR section 3.3.1)."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import embedding

from nextstop.graph.entities import Entity, Relation
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE
from nextstop.representation import contexts
from nextstop.representation.base import Representation
from nextstop.representation.config import RepresentationConfig
from nextstop.representation.embeddings import EmbeddingRows, EmbeddingUpdate
from nextstop.representation.encoder import ContextEncoder, margin_loss
from nextstop.representation.reward_gradients import RewardGradients, gradients

_OF_VISITS = [Relation.VISIT, Relation.ALSO_VISIT]


class TranslationModel(Representation[ContextEncoder]):
    """An entity's own row is its vector, and then Adagrad's sum of the vector's squared gradients."""

    def __init__(self, config: RepresentationConfig, seed: int, device: str = "cpu") -> None:
        super().__init__(
            config, seed, device, config.dimensions + 1, lambda: ContextEncoder(config.dimensions, config.layers)
        )
        self._optimizers["margin"] = torch.optim.Adam(
            self.encoder.parameters(), config.shared_learning_rate, fused=True
        )

    def learn(self, graph: Graph, visits: dict[int, int]) -> EmbeddingUpdate | None:
        """Train on the visits' triples. Other entities' vectors serve only as context."""
        random = np.random.default_rng([self._seed, graph.position])
        triples = contexts.triples(graph, visits)
        if self.config.static:
            triples = triples[~np.isin(triples[:, 1], _OF_VISITS) & (self._read(triples[:, 0])[:, -1] == 0)]
        if not len(triples):
            return None
        touched, ends = np.unique(triples[:, ::2], return_inverse=True)
        rows, mask = self._contexts(graph, touched)
        new = rows[:, 0, -1] == 0
        rows[new, 0, :-1] = random.normal(0, 0.3 / self.config.dimensions**0.5, (new.sum(), self.config.dimensions))
        rows[new, 0, -1] = 1e-6

        vertices = self._tensor(rows)
        own, squares, neighbours = vertices[:, 0, :-1].clone(), vertices[:, 0, -1:].clone(), vertices[:, 1:, :-1]

        def joint() -> torch.Tensor:
            return self.encoder(torch.cat([own[:, None], neighbours], dim=1), mask)

        for _ in range(self.config.steps):
            own.requires_grad_()
            self._optimizers["margin"].zero_grad()
            self._loss(joint(), ends, triples[:, 1], random).backward()
            self._optimizers["margin"].step()
            assert own.grad is not None
            squares += own.grad.square().mean(-1, keepdim=True)
            own = (own.detach() - self.config.learning_rate * own.grad / squares.sqrt()).renorm(2, 0, 1.0)

        self.own.write(_by_kind(touched, torch.cat([own, squares], dim=1)))
        with torch.no_grad():
            return EmbeddingUpdate(_by_kind(touched, joint()), self._relations().numpy(force=True))

    def _products(self, graph: Graph, feedback: Sequence[RewardGradients]) -> list[torch.Tensor]:
        """The gradient reaches the relations, and the entities that the policy saw singly."""
        products = [(self._relations() * self._tensor(each.pooled)).sum() for each in feedback]
        for kind in feedback[0].entities:
            rows = np.unique(np.concatenate([each.entities[kind].rows for each in feedback]))
            rows = rows[self.own.read(kind, rows)[:, -1] > 0]
            vertices, mask = self._contexts(graph, contexts.node(kind, rows))
            joint = self.encoder(self._tensor(vertices[..., :-1]), mask)
            products.append((joint * self._tensor(gradients(feedback, kind, rows))).sum())
        return products

    def _contexts(self, graph: Graph, nodes: NDArray[np.int64]) -> tuple[NDArray[np.float32], torch.Tensor]:
        """The own rows of each node and its neighbours, (nodes, vertices, dimensions + 1), and which are there."""
        around = contexts.contexts(graph, nodes, self.config.neighbours)
        if self.config.static:
            around[np.isin(contexts.kinds_and_rows(around)[0], [Entity.USER, Entity.RPOI])] = NONE
        return self._read(np.where(around == NONE, around[:, :1], around)), self._tensor(around != NONE)

    def _relations(self) -> torch.Tensor:
        relations = self.encoder.joint_relations()
        return relations.index_fill(0, self._tensor(np.array(_OF_VISITS)), 0) if self.config.static else relations

    def _loss(
        self, joint: torch.Tensor, ends: NDArray[np.int64], relations: NDArray[np.int64], random: np.random.Generator
    ) -> torch.Tensor:
        """Corrupt each triple with the head, or else the tail, of another of the same relation."""
        first, stop = np.searchsorted(relations, relations), np.searchsorted(relations, relations, side="right")
        others = random.integers(first[:, None], stop[:, None], (len(ends), self.config.negatives))
        swap_head = random.random(others.shape) < 0.5
        heads = np.column_stack([ends[:, 0], np.where(swap_head, ends[others, 0], ends[:, :1])])
        tails = np.column_stack([ends[:, 1], np.where(swap_head, ends[:, 1:], ends[others, 1])])
        relation = embedding(self._tensor(relations), self.encoder.joint_relations())[:, None]
        gaps = embedding(self._tensor(heads), joint) + relation - embedding(self._tensor(tails), joint)
        return margin_loss(gaps[:, 0], gaps[:, 1:], self.config.margin)

    def _read(self, nodes: NDArray[np.int64]) -> NDArray[np.float32]:
        found = np.empty((*nodes.shape, self.config.dimensions + 1), np.float32)
        kinds, rows = contexts.kinds_and_rows(nodes)
        for kind in Entity:
            found[kinds == kind] = self.own.reaching(kind, rows[kinds == kind])[rows[kinds == kind]]
        return found


def _by_kind(nodes: NDArray[np.int64], values: torch.Tensor) -> dict[Entity, EmbeddingRows]:
    (kinds, rows), array = contexts.kinds_and_rows(nodes), values.numpy(force=True)
    return {kind: EmbeddingRows(rows[kinds == kind], array[kinds == kind]) for kind in Entity}
