"""Geo-ALM's losses. Each is a sum, in which a pair of average weight counts once."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from nextstop.discovery.geo_alm.batches import BARRED, UserBatch


def confusion(visited: Tensor, drawn: Tensor, batch: UserBatch, most: float | None = None) -> Tensor:
    """Return `-log f` of eq. 2, weighted, (pairs, draws), from the scores of the (pairs,) and the (users, draws)."""
    leads = drawn.index_select(0, batch.owners) - visited[:, None]
    return functional.softplus(leads if most is None else leads.clamp(max=most)) * batch.weights[:, None]


def ranking_loss(visited: Tensor, drawn: Tensor, batch: UserBatch, skip_margin: float | None = None) -> Tensor:
    """Return the discriminator's loss, eq. 1 and 3. A draw that leads by over `skip_margin` gives no gradient."""
    return confusion(visited, drawn, batch, skip_margin).mean(1).sum()


def rewards(visited: Tensor, drawn: Tensor, batch: UserBatch) -> Tensor:
    """Eq. 9, summed over each user's visited places: (users, draws)."""
    return torch.zeros_like(drawn).index_add_(0, batch.owners, confusion(visited, drawn, batch))


def policy_loss(log_chances: Tensor, rewards: Tensor, entropy: Tensor, baseline: bool) -> Tensor:
    """Return the generator's loss, whose gradient is REINFORCE's for eq. 8. `entropy` weighs each user's bonus."""
    gains = rewards - entropy[:, None] * log_chances.detach()  # (users, draws)
    if baseline and (draws := gains.shape[1]) > 1:
        gains = (gains - gains.mean(1, keepdim=True)) * draws / (draws - 1)  # against the mean of the other draws
    return -(gains * log_chances).mean(1).sum()


def skip_gram_loss(vectors: Tensor, centres: Tensor, contexts: Tensor, sample: Tensor) -> Tensor:
    """Eq. 5 and 6: how badly the `centres` predict their `contexts`, (centres, neighbours), among all other rows.

    The rows of `sample` stand for those outside the context. If it has every row, the softmax is exact.
    """
    if not contexts.numel():
        return vectors.new_zeros(())
    own = vectors.index_select(0, centres)
    near = (functional.embedding(contexts, vectors) * own[:, None]).sum(2)
    far = own @ vectors.index_select(0, sample).T + math.log(len(vectors) / len(sample))

    # Rows outside the sample all get one spare column.
    columns = sample.new_full((len(vectors),), len(sample)).scatter_(0, sample, torch.arange(len(sample)).to(sample))
    counted = columns[torch.cat([centres[:, None], contexts], 1)]
    barred = far.new_zeros(len(centres), len(sample) + 1).scatter_(1, counted, BARRED)[:, :-1]
    return -torch.cat([near, far + barred], 1).log_softmax(1)[:, : near.shape[1]].mean(1).sum()
