"""Learning embeddings a block at a time, only where the block touched the graph (DRPR section 3.3.1)."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import embedding

from nextstop.graph.entities import Entity
from nextstop.graph.graph import Graph
from nextstop.graph.layout import NONE
from nextstop.representation import contexts
from nextstop.representation.config import RepresentationConfig
from nextstop.representation.encoder import ContextEncoder, margin_loss
from nextstop.representation.vectors import Rows, Tables, VectorUpdate


class TranslationModel:
    """Each entity's own vector, and the encoder that all share."""

    def __init__(self, config: RepresentationConfig, seed: int) -> None:
        self.config, self._seed = config, seed
        self.own = Tables(config.dimensions + 1)  # a vector, then Adagrad's sum of its squared gradients
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.encoder = ContextEncoder(config.dimensions, config.layers)
        self._optimizer = torch.optim.Adam(self.encoder.parameters(), config.shared_learning_rate, fused=True)

    def learn(self, graph: Graph, visits: dict[int, int]) -> VectorUpdate:
        """Train on the latest `visits[user]` visits of some users. Other entities' vectors serve only as context."""
        random = np.random.default_rng([self._seed, graph.position])
        triples = contexts.triples(graph, visits)
        touched, ends = np.unique(triples[:, ::2], return_inverse=True)
        around = contexts.contexts(graph, touched, self.config.neighbours)
        rows = self._read(np.where(around == NONE, around[:, :1], around))  # (touched, vertices, dimensions + 1)
        new = rows[:, 0, -1] == 0
        rows[new, 0, :-1] = random.normal(0, 0.3 / self.config.dimensions**0.5, (new.sum(), self.config.dimensions))
        rows[new, 0, -1] = 1e-6

        vertices, mask = torch.from_numpy(rows), torch.from_numpy(around != NONE)
        own, squares, neighbours = vertices[:, 0, :-1].clone(), vertices[:, 0, -1:].clone(), vertices[:, 1:, :-1]

        def joint() -> torch.Tensor:
            return self.encoder(torch.cat([own[:, None], neighbours], dim=1), mask)

        for _ in range(self.config.steps):
            own.requires_grad_()
            self._optimizer.zero_grad()
            self._loss(joint(), ends, triples[:, 1], random).backward()
            self._optimizer.step()
            assert own.grad is not None
            squares += own.grad.square().mean(-1, keepdim=True)
            own = (own.detach() - self.config.learning_rate * own.grad / squares.sqrt()).renorm(2, 0, 1.0)

        self.own.write(_by_kind(touched, torch.cat([own, squares], dim=1)))
        with torch.no_grad():
            return VectorUpdate(_by_kind(touched, joint()), self.encoder.joint_relations().numpy())

    def _loss(
        self, joint: torch.Tensor, ends: NDArray[np.int64], relations: NDArray[np.int64], random: np.random.Generator
    ) -> torch.Tensor:
        """Corrupt each triple with the head, or else the tail, of another of the same relation."""
        first, stop = np.searchsorted(relations, relations), np.searchsorted(relations, relations, side="right")
        others = random.integers(first[:, None], stop[:, None], (len(ends), self.config.negatives))
        swap_head = random.random(others.shape) < 0.5
        heads = np.column_stack([ends[:, 0], np.where(swap_head, ends[others, 0], ends[:, :1])])
        tails = np.column_stack([ends[:, 1], np.where(swap_head, ends[:, 1:], ends[others, 1])])
        relation = embedding(torch.from_numpy(relations), self.encoder.joint_relations())[:, None]
        gaps = embedding(torch.from_numpy(heads), joint) + relation - embedding(torch.from_numpy(tails), joint)
        return margin_loss(gaps[:, 0], gaps[:, 1:], self.config.margin)

    def _read(self, nodes: NDArray[np.int64]) -> NDArray[np.float32]:
        found = np.empty((*nodes.shape, self.config.dimensions + 1), np.float32)
        kinds, rows = contexts.kinds_and_rows(nodes)
        for kind in Entity:
            found[kinds == kind] = self.own.reaching(kind, rows[kinds == kind])[rows[kinds == kind]]
        return found

    def shared_state(self) -> dict[str, NDArray[np.float32]]:
        return {f"encoder.{name}": value.numpy().copy() for name, value in self.encoder.state_dict().items()}

    def state(self) -> dict[str, NDArray[np.float32]]:
        return self.own.state() | self.shared_state()

    def restore(self, state: dict[str, NDArray[np.float32]]) -> None:
        self.own.restore(state)
        self.encoder.load_state_dict(
            {name: torch.tensor(state[f"encoder.{name}"]) for name in self.encoder.state_dict()}
        )


def _by_kind(nodes: NDArray[np.int64], values: torch.Tensor) -> dict[Entity, Rows]:
    (kinds, rows), array = contexts.kinds_and_rows(nodes), values.numpy()
    return {kind: Rows(rows[kinds == kind], array[kinds == kind]) for kind in Entity}
