"""What the models of the representation have in common: their stored state, and learning from the reward."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from nextstop.graph.entities import Entity
from nextstop.graph.graph import Graph
from nextstop.representation.config import RepresentationConfig
from nextstop.representation.feedback import Feedback
from nextstop.representation.vectors import Tables, VectorUpdate

_Encoder = TypeVar("_Encoder", bound=nn.Module)


class Representation(ABC, Generic[_Encoder]):
    """A row for each entity in `own`, and the parameters that all share in `encoder`."""

    def __init__(self, config: RepresentationConfig, seed: int, width: int, encoder: Callable[[], _Encoder]) -> None:
        self.config, self._seed, self.own = config, seed, Tables(width)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.encoder = encoder()
        self._feedback_optimizer = torch.optim.Adam(self.encoder.parameters(), config.feedback_rate, fused=True)

    @abstractmethod
    def learn(self, graph: Graph, visits: dict[int, int]) -> VectorUpdate | None:
        """Take in the latest `visits[user]` visits of some users, and give the vectors that changed."""

    def feed_back(self, graph: Graph, feedback: Sequence[Feedback]) -> None:
        """One step of the shared parameters, along the policy's gradients (DRPR section 3.4)."""
        if products := self._products(graph, feedback):
            self._feedback_optimizer.zero_grad()
            torch.stack(products).sum().backward()
            self._feedback_optimizer.step()

    @abstractmethod
    def _products(self, graph: Graph, feedback: Sequence[Feedback]) -> list[Tensor]:
        """Vectors, as functions of the shared parameters, each multiplied by its gradient and summed."""

    def forget(self, kind: Entity, row: int) -> None:
        self.own.forget(kind, row)

    def shared_state(self) -> dict[str, NDArray[np.float32]]:
        return {f"encoder.{name}": value.numpy().copy() for name, value in self.encoder.state_dict().items()}

    def state(self) -> dict[str, NDArray[np.float32]]:
        return self.own.state() | self.shared_state()

    def restore(self, state: dict[str, NDArray[np.float32]]) -> None:
        self.own.restore(state)
        self.encoder.load_state_dict(
            {name: torch.tensor(state[f"encoder.{name}"]) for name in self.encoder.state_dict()}
        )
