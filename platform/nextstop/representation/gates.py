"""RIRL's updating rules (DRPR section 3.2.2). A vector is the last axis of its tensor."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from nextstop.graph.entities import Relation

AREAS = 2048  # `M`; further zones share the weights of earlier ones


class UpdatingRules(nn.Module):
    """With a `mixing_rate`, every gate is that constant, as in IMUP."""

    relations: Tensor

    def __init__(self, dimensions: int, mixing_rate: float | None) -> None:
        super().__init__()
        self._mixing_rate = mixing_rate

        def weights(*shape: int) -> Tensor:
            return (2 * torch.rand(shape) - 1) / shape[-1] ** 0.5

        self.gates = nn.ModuleDict({name: nn.Linear(dimensions, 1) for name in ("user", "place", "tail", "sibling")})
        self.user_weights, self.place_weights = nn.Parameter(weights(dimensions)), nn.Parameter(weights(dimensions))
        self.area_weights, self.flow_weights = nn.Parameter(weights(AREAS, dimensions)), nn.Parameter(weights(3))
        self.context_bias = nn.Parameter(torch.zeros(dimensions))
        self.register_buffer("relations", weights(len(Relation), dimensions))
        self.relations[[Relation.VISIT, Relation.ALSO_VISIT]] = 0  # the static graph has neither

    def context(self, zones: Tensor, traffic: Tensor) -> Tensor:
        """Return `T̃`, from the traffic (..., zones, 3) of the zones that have any."""
        return (
            (traffic @ self.flow_weights) @ embedding(zones % AREAS, self.area_weights) + self.context_bias
        ).sigmoid()

    def user(self, user: Tensor, place: Tensor, context: Tensor) -> Tensor:
        return self._mixed("user", user, self.user_weights * (place @ context)).sigmoid()

    def place(self, place: Tensor, user: Tensor, context: Tensor) -> Tensor:
        return self._mixed("place", place, self.place_weights * (user @ context)).sigmoid()

    def tail(self, tail: Tensor, new_place: Tensor, relation: Relation) -> Tensor:
        """Update the visited place's category, or its zone."""
        return self._mixed("tail", tail, new_place + self.relations[relation])

    def siblings(self, places: Tensor, new_tail: Tensor, relation: Relation) -> Tensor:
        """Update the other places of that category or zone: eq. 4."""
        return self._mixed("sibling", places, new_tail - self.relations[relation]).sigmoid()

    def _mixed(self, gate: str, old: Tensor, news: Tensor) -> Tensor:
        kept = self.gates[gate](old).sigmoid() if self._mixing_rate is None else self._mixing_rate
        return torch.lerp(news, old, kept)
