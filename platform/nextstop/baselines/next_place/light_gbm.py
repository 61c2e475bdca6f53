"""LambdaRank on Nextstop's own candidates and features: what a team would write in place of the policy."""

from collections import deque
from collections.abc import Iterator
from typing import Self

import lightgbm
import numpy as np
from numpy.typing import NDArray

from nextstop.baselines.next_place.counting import Popular
from nextstop.candidates.choice import USUAL
from nextstop.candidates.query import query_at
from nextstop.checkins.records import Checkin
from nextstop.checkins.stream import Checkins
from nextstop.config import Config
from nextstop.features.observations import Observations
from nextstop.graph.schema import NONE
from nextstop.learning import Agent
from nextstop.policy import Experience, merge

MOST_QUERIES = 60_000  # the latest
VALIDATION_SHARE, MOST_TREES, PATIENCE = 0.1, 400, 20
PARAMETERS = {
    "objective": "lambdarank",
    "learning_rate": 0.1,
    "num_leaves": 63,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "metric": "ndcg",
    "eval_at": [5],
    "num_threads": 1,
    "verbosity": -1,
}


class LightGBM(Popular):
    """Its features come from a Nextstop of its own, whose policy only chooses the hard negatives to train on.

    The graph, the embeddings and discovery go on learning after `fit`. The trees do not.
    """

    is_random = uses_time = True

    def __init__(self, seed: int = 0, config: Config | None = None) -> None:
        super().__init__(seed)
        self._agent, self._trees = Agent.untrained(config or Config(seed=seed)), None

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(config.seed, Config(seed=config.seed, privacy=config.privacy, query_time=config.query_time))

    def fit(self, checkins: Checkins) -> None:
        blocks = deque[Experience]()
        for block, experience in self._agent.run(checkins):
            for checkin in block:
                super().learn(checkin)
            blocks += [experience.take(experience.truth != NONE)] if experience else []
            while sum(len(each.truth) for each in blocks) - len(blocks[0].truth if blocks else ()) > MOST_QUERIES:
                blocks.popleft()
        if (rows := merge(blocks)) and (first := int((1 - VALIDATION_SHARE) * len(rows.truth))):
            training, validation = (_dataset(rows.take(each)) for each in np.split(np.arange(len(rows.truth)), [first]))
            stopping = lightgbm.early_stopping(PATIENCE, verbose=False)
            self._trees = lightgbm.train(
                PARAMETERS | {"seed": self.seed, "min_data_in_leaf": min(100, first // 4)},
                training,
                MOST_TREES,
                [validation],
                callbacks=[stopping],
            )

    def learn(self, checkin: Checkin) -> None:
        super().learn(checkin)
        self._agent.apply(checkin)

    def retrain(self) -> None:
        self._agent.learn()

    def rank(self, user_id: str, time_s: float) -> Iterator[str]:
        graph = self._agent.graph
        if self._trees and len(window := graph.window(graph.users.find(user_id))):
            buffer = self._agent.replica.new_buffer(1)
            query = query_at(graph, user_id, time_s, int(window["utc_offset_s"][-1]))
            buffer.add(self._agent.replica.world, query, USUAL)
            if (seen := buffer.finish()).mask.any():
                order = np.argsort(-self._trees.predict(_inputs(seen), num_threads=1), kind="stable")
                yield from (str(graph.places.ids[place]) for place in seen.candidates[seen.mask][order].tolist())
        yield from super().rank(user_id, time_s)


def _inputs(seen: Observations) -> NDArray[np.float32]:
    """Return a row for each candidate: its features, and the state of its query."""
    return np.column_stack([seen.features[seen.mask], seen.state[seen.mask.nonzero()[0]]]).astype(np.float32)


def _dataset(rows: Experience) -> lightgbm.Dataset:
    """A candidate that stands for several that were not sampled starts with that much of a lead."""
    mask = rows.observations.mask
    is_true = (np.arange(mask.shape[1]) == rows.truth[:, None])[mask]
    lead = rows.log_weights[mask] if rows.log_weights.size else None
    return lightgbm.Dataset(_inputs(rows.observations), is_true, group=mask.sum(1), init_score=lead)
