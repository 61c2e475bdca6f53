"""GeoIE: each of a user's places draws them to others, by its own influence, their susceptibility and the distance."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nextstop.baselines.unvisited.discoverer import Discoverer, Fit, ScorePlaces
from nextstop.baselines.unvisited.gradients import batches, descend, table, visited
from nextstop.discovery.pairs import Pairs
from nextstop.numerics.determinism import seeded

DIMENSIONS = 32
PLACES_DRAWN, NEGATIVES = 24, 96  # of a user, in a step
NEAR_KM = 0.1  # the floor on distances
EPOCHS, BATCH, LEARNING_RATE = 20, 128, 0.005
NEGATIVE_WEIGHT, USER_L2 = 2, 0.1  # the second as a share of the places'


def fit_geoie(pairs: Pairs, seed: int, l2: float) -> ScorePlaces:
    """A place's score is `t · z`, plus the mean over the user's other places of `g · h · a · distance ** b`."""
    (owners, at, visits), (user_count, place_count) = visited(pairs), pairs.visits.shape
    points = torch.from_numpy(pairs.points - np.median(pairs.points, axis=0)).float()
    lengths, starts = owners.bincount(), torch.from_numpy(pairs.visits.indptr[:-1]).long()
    with seeded(seed):
        t, z, g, h = (table(rows, DIMENSIONS) for rows in (user_count, *[place_count] * 3))
        a, b = torch.tensor(1.0, requires_grad=True), torch.tensor(-0.4, requires_grad=True)
        g.data[:, 0] = h.data[:, 0] = 1  # so that at first, all places draw their visitors to what is near

        def scores(users: Tensor, own: Tensor, asked: Tensor) -> Tensor:
            """(users,), (users, own) and (users, asked) give (users, asked)."""
            is_other = asked[:, :, None] != own[:, None]
            log_km = torch.cdist(points[asked], points[own]).clamp(min=NEAR_KM).log()
            pull = functional.embedding(asked, h) @ functional.embedding(own, g).mT * (b * log_km).exp()
            taste = (functional.embedding(asked, z) @ functional.embedding(users, t)[..., None])[..., 0]
            return taste + a * (pull * is_other).sum(2) / is_other.sum(2).clamp(min=1)

        def losses() -> Iterator[Tensor]:
            for users in batches(torch.multinomial(lengths.float(), EPOCHS * user_count, replacement=True), BATCH, 300):
                rows = starts[users, None] + (torch.rand(len(users), PLACES_DRAWN) * lengths[users, None]).long()
                asked = torch.column_stack([at[rows], torch.randint(place_count, (len(users), NEGATIVES))])
                true, false = scores(users, at[rows], asked).split([PLACES_DRAWN, NEGATIVES], 1)
                loss = ((1 + visits[rows].log()) * functional.softplus(-true)).mean()
                sizes = USER_L2 * t.square().mean() + sum(each.square().mean() for each in (z, g, h))
                yield loss + NEGATIVE_WEIGHT * functional.softplus(false).mean() + l2 * sizes

        descend([t, z, g, h, a, b], losses(), LEARNING_RATE)
    everywhere = torch.arange(place_count)[None]
    return torch.no_grad()(
        lambda user: scores(torch.tensor([user]), at[starts[user] :][: lengths[user]][None], everywhere)[0].numpy()
    )


class GeoIE(Discoverer):
    """After Wang, Shen, Ouyang and Cheng (IJCAI 2018)."""

    def fits(self) -> Sequence[Fit]:
        return [functools.partial(fit_geoie, seed=self.seed, l2=l2) for l2 in (1.5, 0.7, 3)]
