"""The RLlib algorithm for many short runs. It starts no process, which would take longer than such a run does."""

import ray
from ray.rllib.algorithms.dqn import DQN

from nextstop.policy.experience import Experience
from nextstop.policy.policy import Weights
from nextstop_rllib.algorithm import Nextstop


class Compact(Nextstop):
    """Has its one env runner and its learner in its own process, and borrows its graph actor."""

    def cleanup(self) -> None:
        DQN.cleanup(self)  # which spares the graph actor

    def _new_graph_actor(self) -> ray.actor.ActorHandle:
        return ray.get_actor(self.config.env_config["graph_actor"])

    def _sample(self, weights: Weights) -> Experience | None:
        return self.env_runner.sample(bulletin=ray.get(self._bulletin), module_state=weights)[1]
