"""What the models of the representation have in common: their stored state, and learning from the reward."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from nextstop.files.tensors import Tensors, nested, part_of
from nextstop.graph.entities import Entity
from nextstop.graph.graph import Graph
from nextstop.numerics.determinism import seeded
from nextstop.numerics.optimizer_state import moments, restore_moments
from nextstop.representation.config import RepresentationConfig
from nextstop.representation.embeddings import EmbeddingUpdate, EntityTables
from nextstop.representation.reward_gradients import RewardGradients

_Encoder = TypeVar("_Encoder", bound=nn.Module)


class Representation(ABC, Generic[_Encoder]):
    """A row for each entity in `own`, and the parameters that all share in `encoder`, which is on `device`."""

    def __init__(
        self, config: RepresentationConfig, seed: int, device: str, width: int, encoder: Callable[[], _Encoder]
    ) -> None:
        self.config, self._seed, self.device, self.own = config, seed, device, EntityTables(width)
        with seeded(seed):
            self.encoder = encoder().to(device)
        self._optimizers = {"feedback": torch.optim.Adam(self.encoder.parameters(), config.feedback_rate, fused=True)}

    @abstractmethod
    def learn(self, graph: Graph, visits: dict[int, int]) -> EmbeddingUpdate | None:
        """Take in the latest `visits[user]` visits of some users, and give the vectors that changed."""

    def feed_back(self, graph: Graph, feedback: Sequence[RewardGradients]) -> None:
        """Take one step of the shared parameters, along the policy's gradients (DRPR section 3.4)."""
        if products := self._products(graph, feedback):
            self._optimizers["feedback"].zero_grad()
            torch.stack(products).sum().backward()
            self._optimizers["feedback"].step()

    @abstractmethod
    def _products(self, graph: Graph, feedback: Sequence[RewardGradients]) -> list[Tensor]:
        """Vectors, as functions of the shared parameters, each multiplied by its gradient and summed."""

    def forget(self, kind: Entity, row: int) -> None:
        self.own.forget(kind, row)

    def shared_state(self) -> dict[str, NDArray[np.float32]]:
        return {f"encoder.{name}": value.numpy(force=True).copy() for name, value in self.encoder.state_dict().items()}

    def state(self) -> dict[str, NDArray[np.float32]]:
        return self.own.state() | self.shared_state()

    def restore(self, state: dict[str, NDArray[np.float32]]) -> None:
        self.own.restore(state)
        self.encoder.load_state_dict(
            {name: torch.tensor(state[f"encoder.{name}"]) for name in self.encoder.state_dict()}
        )

    def moments(self) -> Tensors:
        return nested({name: moments(optimizer) for name, optimizer in self._optimizers.items()})

    def restore_moments(self, tensors: Tensors) -> None:
        for name, optimizer in self._optimizers.items():
            restore_moments(optimizer, part_of(tensors, name))

    def _tensor(self, array: NDArray) -> Tensor:
        return torch.from_numpy(array).to(self.device)
