"""The joint embedding of an object and its context, and the loss that trains it."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import DenseGCNConv

from nextstop.graph.entities import Relation


class ContextEncoder(nn.Module):
    """DRPR eq. 5-8.

    No two neighbours of an entity are linked to each other in this schema, so its context is a star. No two
    relations link the same kinds of entity, so a relation's context is itself alone.
    """

    def __init__(self, dimensions: int, layers: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(DenseGCNConv(dimensions, dimensions, bias=False) for _ in range(layers))
        self.gate = nn.Parameter(torch.zeros(dimensions))
        self.relations = nn.Parameter(torch.randn(len(Relation), dimensions) / dimensions)

    def forward(self, contexts: Tensor, mask: Tensor) -> Tensor:
        """Encode `contexts`, (objects, vertices, dimensions), in which each object is its own first vertex."""
        own, vertices = contexts[:, 0], contexts
        star = mask.new_zeros((*mask.shape, mask.shape[1]), dtype=contexts.dtype)
        star[:, 0], star[:, :, 0] = mask, mask
        for convolution in self.convolutions:
            vertices = convolution(vertices, star).relu()  # eq. 5
        relevance = (vertices * own[:, None]).sum(-1).masked_fill(~mask, -torch.inf)
        context = (relevance.softmax(-1)[..., None] * vertices).sum(1)  # eq. 6, 7
        return torch.lerp(context, own, self.gate.sigmoid())  # eq. 8

    def joint_relations(self) -> Tensor:
        return self(self.relations[:, None], self.relations.new_ones((len(Relation), 1), dtype=torch.bool))


def margin_loss(true: Tensor, corrupted: Tensor, margin: float) -> Tensor:
    """DRPR eq. 9, from `h + r - t`: `true` is (triples, dimensions), `corrupted` (triples, negatives, dimensions)."""
    return (true.abs().sum(-1, keepdim=True) + margin - corrupted.abs().sum(-1)).relu().sum()
