"""A trained model as plain data."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from nextstop.config import Config
from nextstop.features.embedding import widths_of
from nextstop.feedback import GivenList, RerankerState
from nextstop.graph.erasure.tombstones import Tombstone
from nextstop.learning.graph_replica import Snapshot
from nextstop.policy import Policy, QHead, Weights, WordVectors


def new_policy(config: Config, head: type[QHead] | None = None) -> Policy:
    """Return an untrained policy. `head` spares importing the one that the settings name."""
    return Policy(config.policy, config.seed, widths_of(config.policy.inputs, config.representation.dimensions), head)


@dataclass(frozen=True)
class Model:
    name: str  # of the run that trained it
    revision: int  # rounds of learning since then
    config: Config
    snapshot: Snapshot
    weights: Weights
    representation: dict[str, NDArray[np.float32]]
    word_vectors: WordVectors
    tombstones: tuple[Tombstone, ...] = ()  # of those who were erased from it
    run_id: str = ""  # it gets one when it is written, and keeps it only through `forget`
    given_lists: tuple[GivenList, ...] = ()  # that a `Recommender` can still learn from

    def with_feedback(self, feedback: RerankerState) -> "Model":
        return replace(self, snapshot=self.snapshot._replace(feedback=feedback))

    def policy(self) -> Policy:
        policy = new_policy(self.config)
        policy.set_weights(self.weights)
        return policy
