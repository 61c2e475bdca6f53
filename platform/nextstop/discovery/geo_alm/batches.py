"""The users of one gradient step, with their visited places and a pool of places to draw negatives from."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from nextstop.discovery.geo_alm.config import GeoALMConfig
from nextstop.discovery.geo_alm.pool import draw_pool, inclusion_chances

MOST_USERS = 2048  # in a batch
BARRED = -1e4  # added to a logit; finite, so that a user who has been everywhere still has a softmax


class UserBatch(NamedTuple):
    users: Tensor  # (users,)
    owners: Tensor  # (pairs,): indexes into `users`
    places: Tensor  # (pairs,)
    weights: Tensor  # (pairs,)
    pool: Tensor  # (pool,): places
    offsets: Tensor  # (users, pool), for logits: BARRED where the user has been, else -ln(chance to be in the pool)


def pair_weights(visits: sparse.csr_array, config: GeoALMConfig) -> sparse.csr_array:
    """Return weights, (users, places), with a mean of 1 over the visited pairs."""
    weights = sparse.csr_array(visits, dtype=np.float32, copy=True)
    weights.sum_duplicates()
    weights.eliminate_zeros()
    weights.data = 1 + config.repeat_weight * np.log(np.maximum(weights.data, 1))
    weights.data /= weights.sum(axis=1).repeat(np.diff(weights.indptr)) ** config.user_balance
    weights.data /= weights.data.mean()
    return weights


class UserBatches:
    """Each iteration is a pass, in a new order, over the users who have a visit."""

    def __init__(self, weights: sparse.csr_array, config: GeoALMConfig, random: np.random.Generator, device: str):
        self._weights, self._random, self._device = weights, random, device
        self._chances = inclusion_chances(np.bincount(weights.indices, minlength=weights.shape[1]), config.pool)
        self._users = np.flatnonzero(np.diff(weights.indptr))
        self._count = max(config.steps, math.ceil(len(self._users) / MOST_USERS))

    def __len__(self) -> int:
        return min(self._count, len(self._users))

    def __iter__(self) -> Iterator[UserBatch]:
        for users in np.array_split(self._random.permutation(self._users), len(self)):
            rows, pool = self._weights[users], draw_pool(self._chances, self._random)
            owners, in_pool = np.arange(len(users)).repeat(np.diff(rows.indptr)), rows[:, pool]
            offsets = np.tile(-np.log(self._chances[pool], dtype=np.float32), (len(users), 1))
            offsets[in_pool.nonzero()] = BARRED
            has_a_negative = np.diff(in_pool.indptr) < len(pool)
            arrays = users, owners, rows.indices.astype(np.int64), rows.data * has_a_negative[owners], pool, offsets
            yield UserBatch._make(torch.as_tensor(array, device=self._device) for array in arrays)
