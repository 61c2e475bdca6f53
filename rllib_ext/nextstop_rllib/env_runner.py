"""An env runner that returns columns. RLlib's own spends most of its time on per-step episode objects."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.env import INPUT_ENV_SPACES
from ray.rllib.env.env_runner import EnvRunner

from nextstop.candidates.choice import Layout
from nextstop.features.observations import Observations
from nextstop.learning import Event, GraphReplica, Rollout, RolloutBuffer, Snapshot
from nextstop.learning.counting_baselines import BaselineCounter
from nextstop.learning.observing import Share
from nextstop.learning.schedule import Round
from nextstop.policy import Weights
from nextstop_rllib.rl_module import POSITIONS, spaces


class ShardEnvRunner(EnvRunner):
    """Applies every check-in to its own replica of the graph, and observes its share of them just before they apply.

    A logged stream goes on whatever the action, so it can observe a round before the last one has been learned.
    """

    def __init__(self, *, config: Any, **kwargs: Any) -> None:
        # It draws by position. RLlib's seeding of everything would only spend a second on imports.
        (unseeded := config.copy(copy_frozen=False)).seed = None
        super().__init__(config=unseeded, **kwargs)
        self._plan = config.plan
        self.module = config.get_rl_module_spec(spaces=self.get_spaces()).build()
        self._rollouts: RolloutBuffer | None = None

    def begin(self, snapshot: Snapshot, counter: BaselineCounter) -> None:
        """Start from the graph actor's graph, and the baselines' counts."""
        settings, self._rollouts = self._plan.settings, None
        share = Share(self.worker_index - 1, settings.runners)
        self._rollouts = RolloutBuffer(GraphReplica(settings, snapshot), self._plan.new_reward(), self, share)
        self._rollouts.counter = counter

    def sample(self, *, round_: Round, weights: Weights, learned: Sequence[Event]) -> Rollout | None:
        """Return this runner's rows of the next round, or None if it has been restarted and must `begin` again."""
        if not self._rollouts:
            return None
        self.set_weights(weights)
        for event in learned:
            self._rollouts.replica.apply(event)
        self._rollouts.add_all(round_.checkins, self._plan.scored_from - round_.start)
        return self._rollouts.collect()

    def set_weights(self, weights: Weights) -> None:
        self.module.policy.set_weights(weights)

    def score(self, observations: Observations) -> NDArray[np.float32]:
        return self.module.forward_inference({Columns.OBS: observations.inputs()})[Columns.ACTION_DIST_INPUTS].numpy()

    def explore(self, observations: Observations, positions: NDArray[np.int64]) -> tuple[NDArray, NDArray]:
        out = self.module.forward_exploration({Columns.OBS: observations.inputs(), POSITIONS: positions})
        return out[Columns.ACTION_DIST_INPUTS].numpy(), out[Columns.ACTIONS].numpy()

    def log_chances(self, seen: Observations, logits: NDArray[np.float32], layout: Layout | None = None) -> NDArray:
        return self.module.policy.log_chances(seen, logits, layout)

    def get_spaces(self) -> dict[str, tuple[gym.Space, gym.Space]]:
        return dict.fromkeys((INPUT_ENV_SPACES, DEFAULT_MODULE_ID), spaces(self._plan.settings))

    def set_state(self, state: dict[str, Any]) -> None:
        """RLlib sends this to a restarted runner, which needs none of it: weights come with each `sample`."""

    def assert_healthy(self) -> None:
        assert self.module is not None
