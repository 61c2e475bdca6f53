"""PACE: a small network over a user's and a place's embeddings, each of which also predicts its neighbours."""

import functools
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from nextstop.baselines.unvisited.discoverer import Discoverer, Fit, ScorePlaces
from nextstop.baselines.unvisited.gradients import batches, descend, table, visited
from nextstop.discovery.geo_alm.geography import nearest
from nextstop.discovery.pairs import Pairs
from nextstop.numerics.determinism import seeded

DIMENSIONS, LAYERS = 32, (64, 16)
NEGATIVES, NEIGHBOURS = 5, 50
EPOCHS, BATCH, LEARNING_RATE = 15, 1024, 0.01
CONTEXT_WEIGHT = 10


def fit_pace(pairs: Pairs, seed: int, l2: float) -> ScorePlaces:
    """A place's context is two steps away among its nearest. A user's is another visitor of one of their places."""
    (owners, at, _), (user_count, place_count) = visited(pairs), pairs.visits.shape
    near, by_place, visitors = torch.from_numpy(nearest(pairs.points, NEIGHBOURS)).long(), at.argsort(), at.bincount()
    first_visitor = visitors.cumsum(0) - visitors  # of each place, in `by_place`
    with seeded(seed):
        users, user_contexts, places, place_contexts = (
            table(rows, DIMENSIONS, 0.1) for rows in (user_count, user_count, place_count, place_count)
        )
        of_user, of_place = nn.Linear(DIMENSIONS, LAYERS[0]), nn.Linear(DIMENSIONS, LAYERS[0], bias=False)
        rest = nn.Sequential(nn.ReLU(), nn.Linear(*LAYERS), nn.ReLU(), nn.Linear(LAYERS[1], 1))

        def logits(user: Tensor, place: Tensor) -> Tensor:
            return rest(of_user(user) + of_place(place))[..., 0]  # the first layer of the two, joined

        def losses() -> Iterator[Tensor]:
            for rows in (rows for _ in range(EPOCHS) for rows in batches(torch.randperm(len(at)), BATCH, 20)):
                user, place = functional.embedding(owners[rows], users), functional.embedding(at[rows], places)
                choices = _with_negatives(at[rows], places, NEGATIVES)
                loss = _cross_entropy(logits(user[:, None], choices)) + l2 * (
                    user.square().mean() + choices.square().mean()
                )
                some = (torch.rand(len(rows)) * visitors[at[rows]]).long()
                fellow, walk = owners[by_place[first_visitor[at[rows]] + some]], at[rows]
                for _ in range(2 if near.shape[1] else 0):
                    walk = near[walk, torch.randint(near.shape[1], walk.shape)]
                for own, met, contexts in (user, fellow, user_contexts), (place, walk, place_contexts):
                    loss = loss + CONTEXT_WEIGHT * _cross_entropy(
                        (own[:, None] * _with_negatives(met, contexts, 1)).sum(2)
                    )
                yield loss

        layers = [*of_user.parameters(), *of_place.parameters(), *rest.parameters()]
        descend([users, user_contexts, places, place_contexts, *layers], losses(), LEARNING_RATE)
    return torch.no_grad()(lambda user: logits(users[user], places).numpy())


def _with_negatives(rows: Tensor, vectors: Tensor, negatives: int) -> Tensor:
    """Return (rows, 1 + negatives, dimensions): each row's vector, and then some that are drawn at random."""
    return functional.embedding(
        torch.column_stack([rows, torch.randint(len(vectors), (len(rows), negatives))]), vectors
    )


def _cross_entropy(logits: Tensor) -> Tensor:
    """Only the first of each row is true."""
    return (functional.softplus(-logits[:, 0]) + functional.softplus(logits[:, 1:]).sum(1)).mean()


class PACE(Discoverer):
    """After Yang, Bai, Zhang, Yuan and Han (KDD 2017)."""

    def fits(self) -> Sequence[Fit]:
        return [functools.partial(fit_pace, seed=self.seed, l2=l2) for l2 in (2, 0.7, 5)]
