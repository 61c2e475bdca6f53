"""The RLlib algorithm for many short runs. It starts no process, which would take longer than such a run does."""

import ray
from ray.rllib.algorithms.dqn import DQN

from nextstop.checkins.stream import Checkins
from nextstop.config import Config
from nextstop.policy.experience import Experience
from nextstop.policy.policy import Weights
from nextstop.policy.similarity import WordVectors
from nextstop_rllib.algorithm import Nextstop, NextstopConfig


class Compact(Nextstop):
    """Has its one env runner in its own process, and borrows its graph actor."""

    def cleanup(self) -> None:
        DQN.cleanup(self)  # which spares the graph actor

    def _new_graph_actor(self) -> ray.actor.ActorHandle:
        return ray.get_actor(self.config.env_config["graph_actor"])

    def _sample(self, start: int, stop: int, weights: Weights) -> Experience | None:
        ray.get(self._published)
        return self.env_runner.sample(start=start, stop=stop, module_state=weights)[1]


def build_compact(stream: Checkins, config: Config, word_vectors: WordVectors, graph_actor: str) -> Compact:
    compact = NextstopConfig(Compact).for_stream(stream, config.model_copy(update={"runners": 1}), word_vectors)
    return compact.environment(env_config={"graph_actor": graph_actor}).env_runners(num_env_runners=0).build_algo()
