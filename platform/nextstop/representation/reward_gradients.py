"""How the policy's estimate of the reward would gain from other vectors (DRPR section 3.4)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.graph.entities import Entity
from nextstop.representation.embeddings import EmbeddingRows


class RewardGradients(NamedTuple):
    """The gradient of the squared gap between expected and actual reward, for some check-ins."""

    entities: dict[Entity, EmbeddingRows]  # of the vectors that the policy saw singly; a row may come more than once
    pool: tuple[Entity, ...]  # the kinds of entity that it saw pooled, along with the relations
    pooled: NDArray[np.float32]  # (dimensions,): of each vector in that pool


def gradients(feedback: Sequence[RewardGradients], kind: Entity, rows: NDArray[np.int64]) -> NDArray[np.float32]:
    """Return the whole gradient of some entities' vectors, (rows, dimensions)."""
    total = np.zeros((len(rows), len(feedback[0].pooled)), np.float32)
    for each in feedback:
        if kind in each.pool:
            total += each.pooled
        if seen := each.entities.get(kind):
            total += (rows[:, None] == seen.rows) @ seen.values
    return total
