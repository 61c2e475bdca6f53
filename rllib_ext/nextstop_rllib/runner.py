"""An env runner that returns columns. RLlib's own spends most of its time on per-step episode objects."""

from typing import Any

import gymnasium as gym
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.env import INPUT_ENV_SPACES
from ray.rllib.env.env_runner import EnvRunner

from nextstop.acting import act
from nextstop.cluster.graph_actor import Bulletin
from nextstop.policy.experience import Experience
from nextstop.policy.policy import Weights
from nextstop.policy.similarity import CategorySimilarity
from nextstop_rllib.environment import ShardEnvironment, spaces


class ShardRunner(EnvRunner):
    def __init__(self, *, config: Any, **kwargs: Any) -> None:
        super().__init__(config=config, **kwargs)
        self._similarity = CategorySimilarity(config.word_vectors)
        shard = max(self.worker_index - 1, 0)  # remote runners count from 1, and a local one is 0
        self.env = ShardEnvironment(config.nextstop, config.env_config["graph_actor"], shard, config.scored_from)
        self.module = config.get_rl_module_spec(spaces=self.get_spaces()).build()

    def prepare(self, bulletin: Bulletin) -> None:
        """Observe a block while the learner is still busy. Ray holds the call back until the bulletin is ready."""
        self.env.observe(bulletin)

    def sample(self, *, bulletin: Bulletin, module_state: Weights) -> tuple[int, Experience | None]:
        """This runner's index, and its users' rows of a block. The call is repeatable, after a restart too."""
        self.module.set_state(module_state)
        sightings = self.env.observe(bulletin)
        return self.worker_index, act(self.module.policy, self.env.follower, sightings, self._similarity)

    def get_spaces(self) -> dict[str, tuple[gym.Space, gym.Space]]:
        return dict.fromkeys((INPUT_ENV_SPACES, DEFAULT_MODULE_ID), spaces(self.config.nextstop))

    def set_state(self, state: dict[str, Any]) -> None:
        """RLlib sends this to a restarted runner, which needs none of it: weights come with each `sample`."""

    def assert_healthy(self) -> None:
        assert self.env is not None
        assert self.module is not None
