"""DQN over a stream of check-ins: one training iteration predicts a block, then learns from it."""

import tempfile
import time
import uuid
from typing import Self

import numpy as np
import ray
from numpy.typing import NDArray
from ray.rllib.algorithms.dqn import DQN, DQNConfig
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.policy.sample_batch import MultiAgentBatch, SampleBatch
from ray.rllib.utils.metrics import ENV_RUNNER_RESULTS, LEARNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME, TD_ERROR_KEY

from nextstop.acting import feedback_of, new_replay
from nextstop.checkins.stream import Checkins
from nextstop.cluster.graph_actor import start_graph_actor
from nextstop.config import Config
from nextstop.evaluation.protocols import first_held_out
from nextstop.model import Model, new_policy
from nextstop.policy.experience import Experience, merge
from nextstop.policy.policy import Weights
from nextstop.policy.replay import Batch, Replay
from nextstop.policy.similarity import WordVectors
from nextstop.representation.feedback import Feedback
from nextstop_rllib.learner import CandidateLearner
from nextstop_rllib.module import CandidateModule
from nextstop_rllib.runner import ShardRunner

_ATTEMPTS = 5  # at sampling one block, before a run gives up on a runner


class NextstopConfig(DQNConfig):
    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class=algo_class or Nextstop)
        self.nextstop = Config()
        self.stream: ray.ObjectRef | None = None
        self.scored_from = 0
        self.word_vectors: WordVectors = {}
        self.env_runner_cls = ShardRunner
        self.grad_clip = None
        self.log_gradients = self.log_sys_usage = False
        self.min_sample_timesteps_per_iteration = 0
        self.merge_env_runner_states = self.broadcast_env_runner_states = False  # there are no connectors to sync
        self.delay_between_env_runner_restarts_s = 0.0
        self._dont_auto_sync_env_runner_states = True

    def for_stream(self, checkins: Checkins, config: Config, word_vectors: WordVectors | None = None) -> Self:
        """Set what to learn from, and how. Ray must be running."""
        config = config.with_room_for(checkins.place_count)
        self.nextstop, self.stream, self.word_vectors = config, ray.put(checkins), word_vectors or {}
        self.scored_from = first_held_out(len(checkins), config.holdout)
        # On a small machine the runners and the graph actor share the cores; they seldom work at the same time.
        cpus = min(1.0, int(100 * ray.cluster_resources().get("CPU", 0) / (config.runners + 1)) / 100)
        self.env_runners(num_env_runners=config.runners, num_cpus_per_env_runner=cpus, create_local_env_runner=False)
        return self.rl_module(rl_module_spec=RLModuleSpec(CandidateModule, model_config={"nextstop": config}))

    def get_default_learner_class(self) -> type:
        return CandidateLearner


class Nextstop(DQN):
    """After each `train()`, `position` is how far the stream has come and `experience` is the newest block's."""

    @classmethod
    def get_default_config(cls) -> NextstopConfig:
        return NextstopConfig()

    def setup(self, config: NextstopConfig) -> None:
        self.position = 0
        self.experience: Experience | None = None
        self._length = len(ray.get(config.stream))
        self._graph_actor = self._new_graph_actor()
        begun = self._graph_actor.begin.remote(config.nextstop, config.stream)
        self._critic = new_policy(config.nextstop)  # the driver's copy of the learner's, for the feedback
        super().setup(config)
        ray.get(begun)
        self._publish(None)

    def training_step(self) -> None:
        start, stop = self._block
        weights = self._module_state()
        self.experience = self._sample(start, stop, weights)
        self.position = stop
        self._publish(self._remember(self.experience, weights) if self.experience else None)
        self.local_replay_buffer.train(start, stop, self._update)
        self.metrics.log_value(
            (ENV_RUNNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME), stop - start, reduce="lifetime_sum"
        )

    def to_model(self, name: str) -> Model:
        ray.get(self._published)
        snapshot, representation = ray.get(self._graph_actor.learned.remote())
        weights = _of_policy(self._module_state())
        return Model(name, 0, self.config.nextstop, snapshot, weights, representation, self.config.word_vectors)

    def cleanup(self) -> None:
        super().cleanup()
        ray.kill(self._graph_actor)

    @property
    def _block(self) -> tuple[int, int]:
        return self.position, min(self.position + self.config.nextstop.block, self._length)

    def _new_graph_actor(self) -> ray.actor.ActorHandle:
        name = self.config.env_config["graph_actor"] = f"graph-{uuid.uuid4().hex}"
        return start_graph_actor(name, self.config.num_cpus_per_env_runner)

    def _remember(self, experience: Experience, weights: Weights) -> Feedback | None:
        rewards = self.local_replay_buffer.add(experience)
        if self.config.nextstop.representation.feedback_rate:
            self._critic.set_weights(_of_policy(weights))
        return feedback_of(self.config.nextstop, self._critic, experience, rewards)

    def _publish(self, feedback: Feedback | None) -> None:
        """Set the graph actor, and then the runners, to work on the next block."""
        start, stop = self._block
        self._published = self._graph_actor.publish.remote(start, stop, feedback)
        self.env_runner_group.foreach_env_runner_async_fetch_ready(
            "prepare", kwargs={"start": start, "stop": stop, "published": self._published}, tag="prepare"
        )

    def _sample(self, start: int, stop: int, weights: Weights) -> Experience | None:
        """Every shard's rows. RLlib would carry on without a failed runner, and so lose its users' check-ins."""
        ray.get(self._published)
        arguments = {"start": start, "stop": stop, "module_state": weights}
        shards: dict[int, Experience | None] = {}
        for attempt in range(_ATTEMPTS):
            missing = [index for index in range(1, self.config.num_env_runners + 1) if index not in shards]
            shards |= self.env_runner_group.foreach_env_runner("sample", kwargs=arguments, remote_worker_ids=missing)
            if len(shards) == self.config.num_env_runners:
                return merge([shard for shard in shards.values() if shard])
            time.sleep(attempt)  # calls can fail at once until Ray has noticed the loss
            self.restore_env_runners(self.env_runner_group)
        raise RuntimeError(f"A runner failed {_ATTEMPTS} times on check-ins {start} to {stop}. See ray.log.")

    def _update(self, batch: Batch) -> NDArray[np.float32]:
        columns = MultiAgentBatch({DEFAULT_MODULE_ID: SampleBatch(batch)}, len(batch["action"]))
        results = self.learner_group.update(batch=columns)
        td_errors = [result[DEFAULT_MODULE_ID].pop(TD_ERROR_KEY).peek() for result in results]
        self.metrics.aggregate(results, key=LEARNER_RESULTS)
        return np.concatenate(td_errors)

    def _module_state(self) -> Weights:
        return self.learner_group.get_weights()[DEFAULT_MODULE_ID]

    def _create_local_replay_buffer_if_necessary(self, config: NextstopConfig) -> Replay:
        return new_replay(config.nextstop)

    def _setup_logdir(self) -> None:
        """Outside Tune, RLlib would leave an empty folder in the user's home for every run."""
        if self._storage:
            super()._setup_logdir()
        else:
            self._logdir = tempfile.gettempdir()


def _of_policy(module_state: Weights) -> Weights:
    return {key.removeprefix("policy."): np.array(value) for key, value in module_state.items()}
