"""DQN over a stream of check-ins: one training iteration predicts a block, then learns from it."""

import tempfile
import uuid
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
import ray
from numpy.typing import NDArray
from ray.exceptions import GetTimeoutError, RayActorError, RayTaskError
from ray.rllib.algorithms.dqn import DQN, DQNConfig
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.policy.sample_batch import MultiAgentBatch, SampleBatch
from ray.rllib.utils.metrics import ENV_RUNNER_RESULTS, LEARNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME, TD_ERROR_KEY

from nextstop.acting import feedback_of, new_replay
from nextstop.checkins.stream import NO_CHECKINS, Checkins
from nextstop.checkpoints import Checkpoint
from nextstop.cluster.capacity import Demand, cpus_each
from nextstop.cluster.graph_actor import Learned, start_graph_actor
from nextstop.config import Config
from nextstop.evaluation.protocols import first_held_out
from nextstop.model import Model, new_policy
from nextstop.policy.experience import Experience, merge
from nextstop.policy.policy import Weights
from nextstop.policy.replay import Batch, Replay
from nextstop.policy.shares import shares
from nextstop.policy.similarity import WordVectors
from nextstop.representation.feedback import Feedback
from nextstop.tensors import Tensors, nested, part_of
from nextstop_rllib.learner import CandidateLearner
from nextstop_rllib.meeting import meeting_privately
from nextstop_rllib.module import CandidateModule
from nextstop_rllib.runner import ShardRunner

_ATTEMPTS = 5  # at sampling one block, before a run gives up on a runner
_RESTART_MINUTES = 10  # long, since the autoscaler may have to replace a machine


class NextstopConfig(DQNConfig):
    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class=algo_class or Nextstop)
        self.nextstop = Config()
        self.scored_from = 0
        self.word_vectors: WordVectors = {}
        self.env_runner_cls = ShardRunner
        self.grad_clip = None
        self.torch_ddp_kwargs = {"broadcast_buffers": False}  # `shares` keeps them alike
        self.log_gradients = self.log_sys_usage = False
        self.min_sample_timesteps_per_iteration = 0
        self.merge_env_runner_states = self.broadcast_env_runner_states = False  # there are no connectors to sync
        self.delay_between_env_runner_restarts_s = 0.0
        self._dont_auto_sync_env_runner_states = True

    def for_stream(self, checkins: Checkins, config: Config, word_vectors: WordVectors) -> Self:
        """Set how to learn. Then say where, with `distributed` or `borrowing`."""
        self.nextstop, self.word_vectors = config.with_room_for(checkins.place_count), word_vectors
        self.scored_from = first_held_out(len(checkins), config.holdout)
        return self.rl_module(rl_module_spec=RLModuleSpec(CandidateModule, model_config={"nextstop": self.nextstop}))

    def distributed(self) -> Self:
        """Over the processes that the settings ask for. Ray must be running."""
        config, cpus = self.nextstop, cpus_each(Demand.of_training(self.nextstop))
        self.env_runners(num_env_runners=config.runners, num_cpus_per_env_runner=cpus, create_local_env_runner=False)
        return self.learners(
            num_learners=config.remote_learners, num_cpus_per_learner=cpus, num_gpus_per_learner=config.gpus_per_learner
        )

    def borrowing(self, graph_actor: str) -> Self:
        """In this process, which must hold any GPU that the learner is to use."""
        self.nextstop = self.nextstop.model_copy(update={"runners": 1, "learners": 1})
        self.environment(env_config={"graph_actor": graph_actor}).env_runners(num_env_runners=0)
        return self.learners(num_gpus_per_learner=self.nextstop.gpus_per_learner)

    def get_default_learner_class(self) -> type:
        return CandidateLearner


class Nextstop(DQN):
    """After each `train()`, `position` is how far the stream has come. `block` and `experience` are the newest."""

    @classmethod
    def get_default_config(cls) -> NextstopConfig:
        return NextstopConfig()

    def setup(self, config: NextstopConfig) -> None:
        self._graph_actor = self._new_graph_actor()
        self._critic = new_policy(config.nextstop)  # the driver's copy of the learner's, for the feedback
        with meeting_privately():
            super().setup(config)

    def begin(self, stream: Checkins, start: Checkpoint | None = None) -> None:
        self.position, self._length, learned = start.position if start else 0, len(stream), None
        if start:
            weights, moments = start.model.weights, part_of(start.learning, "policy")
            self._on_learners(lambda learner: learner.restore(weights, moments))
            self.local_replay_buffer.restore(part_of(start.learning, "replay"))
            learned = Learned(start.model.snapshot, start.model.representation, part_of(start.learning, "graph"))
        ray.get(self._graph_actor.begin.remote(self.config.nextstop, stream.catalogue, learned))
        self._blocks = stream.blocks(self.config.nextstop.block, self.position)
        self._publish(None)

    def run(self) -> Iterator[tuple[Checkins, Experience | None]]:
        while self.position < self._length:
            self.step()  # `train` would add a deep copy of the config for every block
            yield self.block, self.experience

    def training_step(self) -> None:
        start, weights = self.position, self._module_state()
        self.block, self.experience = self._published, self._sample(weights)
        self.position += len(self.block)
        if self.config.nextstop.representation.feedback_rate and self.experience:
            self._publish(self._feedback(self.experience, weights))
        else:
            self._publish(None)  # first, as the others are waiting
            if self.experience:
                self.local_replay_buffer.add(self.experience)
        self.local_replay_buffer.train(start, self.position, self._update)
        steps = (ENV_RUNNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME)
        self.metrics.log_value(steps, len(self.block), reduce="lifetime_sum")

    def so_far(self, name: str) -> tuple[Model, Tensors]:
        """The algorithm's part of a checkpoint."""
        model, of_graph = self._model(name, is_final=False)
        of_policy = self._on_learners(CandidateLearner.moments)[0]
        return model, nested({"policy": of_policy, "graph": of_graph, "replay": self.local_replay_buffer.state()})

    def to_model(self, name: str) -> Model:
        """At the end of the stream."""
        self.env_runner_group.stop()  # their graphs' memory is better spent on the last fit of discovery
        return self._model(name, is_final=True)[0]

    def cleanup(self) -> None:
        super().cleanup()
        ray.kill(self._graph_actor)

    def _model(self, name: str, is_final: bool) -> tuple[Model, Tensors]:
        ray.get(self._bulletin)
        snapshot, representation, moments = ray.get(self._graph_actor.learned.remote(is_final))
        weights = _of_policy(self._module_state())
        return Model(
            name, 0, self.config.nextstop, snapshot, weights, representation, self.config.word_vectors
        ), moments

    def _new_graph_actor(self) -> ray.actor.ActorHandle:
        name = self.config.env_config["graph_actor"] = f"graph-{uuid.uuid4().hex}"
        return start_graph_actor(name, self.config.num_cpus_per_env_runner, self.config.nextstop.graph_gpus)

    def _feedback(self, experience: Experience, weights: Weights) -> Feedback | None:
        self._critic.set_weights(_of_policy(weights))
        return feedback_of(self.config.nextstop, self._critic, experience, self.local_replay_buffer.add(experience))

    def _publish(self, feedback: Feedback | None) -> None:
        """Set the graph actor, and then the runners, to work on the next block."""
        self._published = next(self._blocks, NO_CHECKINS)
        self._bulletin = self._graph_actor.publish.remote(self._published, feedback)
        self._graph_actor.catch_up.remote()
        if self._published:
            self.env_runner_group.foreach_env_runner_async_fetch_ready(
                "prepare", kwargs={"bulletin": self._bulletin}, tag="prepare"
            )

    def _sample(self, weights: Weights) -> Experience | None:
        """Every shard's rows. RLlib would carry on without a failed runner, and so lose its users' check-ins."""
        ray.get(self._bulletin)
        arguments = {"bulletin": self._bulletin, "module_state": weights}
        shards: dict[int, Experience | None] = {}
        for _ in range(_ATTEMPTS):
            missing = [index for index in range(1, self.config.num_env_runners + 1) if index not in shards]
            shards |= self.env_runner_group.foreach_env_runner("sample", kwargs=arguments, remote_worker_ids=missing)
            if len(shards) == self.config.num_env_runners:
                return merge([shard for shard in shards.values() if shard])
            self._wait_for_runners()
            self.restore_env_runners(self.env_runner_group)
        raise RayActorError(error_msg=f"A runner failed {_ATTEMPTS} times on the block at {self.position}.")

    def _wait_for_runners(self) -> None:
        """RLlib's own probe fails at once while Ray is restarting a runner. A call that may be retried waits."""
        runners = self.env_runner_group._worker_manager.actors().values()
        pings = [runner.ping.options(max_task_retries=-1).remote() for runner in runners]
        try:
            ray.get(pings, timeout=60 * _RESTART_MINUTES)
        except GetTimeoutError as error:
            raise RayActorError(error_msg=f"A runner was not replaced within {_RESTART_MINUTES} minutes.") from error

    def _update(self, batch: Batch) -> NDArray[np.float32]:
        parts = [
            MultiAgentBatch({DEFAULT_MODULE_ID: SampleBatch(share)}, len(share["action"]))
            for share in shares(batch, self.config.nextstop.learners)
        ]
        try:
            results = self.learner_group.update(**{"batches": parts} if parts[1:] else {"batch": parts[0]})
        except RayTaskError:
            ray.get([each.__ray_ready__.remote() for each in self.learner_group._workers])  # one's death fails the rest
            raise
        td_errors = [result[DEFAULT_MODULE_ID].pop(TD_ERROR_KEY).peek() for result in results]
        self.metrics.aggregate(results, key=LEARNER_RESULTS)
        return np.concatenate(td_errors)

    def _on_learners(self, call: Callable[[CandidateLearner], Any]) -> list[Any]:
        results = [result.result_or_error for result in self.learner_group.foreach_learner(call).result_or_errors]
        if failed := [result for result in results if not result.ok]:
            raise failed[0].get()
        return [result.get() for result in results]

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
