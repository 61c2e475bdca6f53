"""An env runner that returns columns. RLlib's own spends most of its time on per-step episode objects."""

import zlib
from typing import Any

import gymnasium as gym
import numpy as np
import ray
from numpy.typing import NDArray
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.env import INPUT_ENV_SPACES
from ray.rllib.env.env_runner import EnvRunner

from nextstop.candidates.choice import Layout
from nextstop.features.observations import Observations
from nextstop.learning import GraphReplica, Rollout, RolloutBuffer
from nextstop.policy import Weights
from nextstop_rllib.graph_actor import Publication
from nextstop_rllib.rl_module import POSITIONS, spaces


class ShardEnvRunner(EnvRunner):
    """Applies everyone's check-ins to its own replica of the graph, and observes its own users' just before they apply.

    A logged stream goes on whatever the action, so a whole block can be observed before any of it is acted on.
    """

    def __init__(self, *, config: Any, **kwargs: Any) -> None:
        super().__init__(config=config, **kwargs)
        self._plan = config.plan
        self.module = config.get_rl_module_spec(spaces=self.get_spaces()).build()
        self._observed: tuple[int, int] | None = None  # the latest block's epoch and start
        self._rollout: Rollout | None = None

    def prepare(self, publication: Publication) -> None:
        """Observe a block while the learner is still busy. Ray holds the call back until it is published."""
        epoch, start, learned, block, graph_actor = publication
        if self._observed == (epoch, start):
            return
        if self._observed and self._observed[0] == epoch and self._rollouts.replica.graph.position == start:
            for event in learned:
                self._rollouts.replica.apply(event)
        else:
            replica = GraphReplica(self._plan.settings, ray.get(graph_actor.snapshot.remote()))
            self._rollouts: RolloutBuffer = RolloutBuffer(replica, self._plan.new_reward())
        self._observed = self._rollout = None  # until the block is done, so that a failure starts afresh
        for position, checkin in enumerate(block, start):
            if zlib.crc32(checkin.user_id.encode()) % self._plan.settings.runners == self.worker_index - 1:
                self._rollouts.add(checkin, position >= self._plan.scored_from)
            else:
                self._rollouts.replica.apply(checkin)
        self._observed = epoch, start

    def sample(self, *, publication: Publication, module_state: Weights) -> tuple[int, Rollout]:
        """Return this runner's index, and its users' rows of a block. The call is repeatable, after a restart too."""
        self.module.set_state(module_state)
        self.prepare(publication)
        self._rollout = self._rollout or self._rollouts.collect(self)
        return self.worker_index, self._rollout

    def score(self, observations: Observations) -> NDArray[np.float32]:
        return self.module.forward_inference({Columns.OBS: observations.tensors()})[Columns.ACTION_DIST_INPUTS].numpy()

    def explore(self, observations: Observations, positions: NDArray[np.int64]) -> tuple[NDArray, NDArray]:
        out = self.module.forward_exploration({Columns.OBS: observations.tensors(), POSITIONS: positions})
        return out[Columns.ACTION_DIST_INPUTS].numpy(), out[Columns.ACTIONS].numpy()

    def log_chances(self, seen: Observations, logits: NDArray[np.float32], layout: Layout | None = None) -> NDArray:
        return self.module.policy.log_chances(seen, logits, layout)

    def get_spaces(self) -> dict[str, tuple[gym.Space, gym.Space]]:
        return dict.fromkeys((INPUT_ENV_SPACES, DEFAULT_MODULE_ID), spaces(self._plan.settings))

    def set_state(self, state: dict[str, Any]) -> None:
        """RLlib sends this to a restarted runner, which needs none of it: weights come with each `sample`."""

    def assert_healthy(self) -> None:
        assert self.module is not None
