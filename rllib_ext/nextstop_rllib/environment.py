"""The loop's environment under RLlib: a stream, gone through by the algorithm's own env runner or by remote ones."""

from collections.abc import Callable
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayActorError
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from nextstop.checkins.stream import NO_CHECKINS, Checkins
from nextstop.learning import Event, LocalEnvironment, Rollout
from nextstop.policy import Weights, merge
from nextstop.representation.reward_gradients import RewardGradients
from nextstop_rllib.graph_actor import GraphActor, GraphState, begin_graph, state_of

_ATTEMPTS = 5  # at sampling one block, before a run gives up on a runner
_RESTART_MINUTES = 10  # long, since the autoscaler may have to replace a machine


class OneProcess(LocalEnvironment):
    """With no remote runner there is nobody to publish to, so the one graph is in the algorithm's process."""

    def __init__(self, algorithm: Any, weights: Callable[[], Weights]) -> None:
        self._plan, self._runner, self._weights = algorithm.config.plan, algorithm.env_runner, weights

    def begin(self, stream: Checkins, position: int, start: GraphState | None) -> None:
        settings = self._plan.settings
        super().__init__(begin_graph(settings, stream.catalogue, start), self._runner, self._plan.new_reward())
        self._blocks = stream.blocks(settings.block, position)

    def collect(self) -> Rollout:
        self.block = next(self._blocks)
        for position, checkin in enumerate(self.block, self.replica.graph.position):
            self.rollouts.add(checkin, position >= self._plan.scored_from)
        self._runner.module.set_state(self._weights())
        return super().collect()

    def state(self, is_final: bool) -> GraphState:
        return state_of(self.replica, is_final)

    def close(self) -> None:
        """Do nothing, as there is no process to end."""


class Distributed:
    """The graph actor publishes each block, and the runners observe it while the learner is busy with the last."""

    def __init__(self, algorithm: Any, weights: Callable[[], Weights]) -> None:
        self._algorithm, self._settings, self._weights = algorithm, algorithm.config.plan.settings, weights
        self._runners = algorithm.env_runner_group
        self._gradients: RewardGradients | None = None
        self._handles = self._runners.foreach_env_runner(lambda _: ray.get_runtime_context().current_actor)
        options = {"num_cpus": algorithm.config.num_cpus_per_env_runner, "num_gpus": self._settings.graph_gpus}
        if group := ray.util.get_current_placement_group():  # under Tune, where the last bundle is for it
            options["scheduling_strategy"] = PlacementGroupSchedulingStrategy(group, group.bundle_count - 1)
        self._graph_actor = ray.remote(GraphActor).options(**options).remote()

    def begin(self, stream: Checkins, position: int, start: GraphState | None) -> None:
        ray.get(self._graph_actor.begin.remote(self._settings, stream.catalogue, start))
        self._blocks = stream.blocks(self._settings.block, position)
        self.learn()

    def collect(self) -> Rollout:
        """Return every shard's rows. RLlib would carry on without a failed runner, and so lose its users' check-ins."""
        arguments, shards = {"publication": self._publication, "module_state": self._weights()}, dict[int, Rollout]()
        self.block, _ = self._published, ray.get(self._publication)
        for _ in range(_ATTEMPTS):
            missing = [index for index in range(1, self._settings.runners + 1) if index not in shards]
            shards |= self._runners.foreach_env_runner("sample", kwargs=arguments, remote_worker_ids=missing)
            if len(shards) == self._settings.runners:
                experience = merge([shard.experience for shard in shards.values() if shard.experience])
                return Rollout(experience, shards[1].departures)
            self._wait_for_runners()
            self._algorithm.restore_env_runners(self._runners)
        raise RayActorError(error_msg=f"A runner failed {_ATTEMPTS} times on one block.")

    def feed_back(self, gradients: RewardGradients) -> None:
        self._gradients = gradients

    def learn(self) -> list[Event]:
        """Set the graph actor, and then the runners, to work on the next block. What it learns goes to them alone."""
        self._published = next(self._blocks, NO_CHECKINS)
        self._publication, self._gradients = self._graph_actor.publish.remote(self._published, self._gradients), None
        self._graph_actor.catch_up.remote()
        if self._published:
            arguments = {"publication": self._publication}
            self._runners.foreach_env_runner_async_fetch_ready("prepare", kwargs=arguments, tag="prepare")
        return []

    def state(self, is_final: bool) -> GraphState:
        ray.get(self._publication)
        return ray.get(self._graph_actor.state.remote(is_final))

    def close(self) -> None:
        ray.kill(self._graph_actor)

    def _wait_for_runners(self) -> None:
        """RLlib's own probe fails at once while Ray is restarting a runner. A call that may be retried waits."""
        pings = [runner.ping.options(max_task_retries=-1).remote() for runner in self._handles]
        try:
            ray.get(pings, timeout=60 * _RESTART_MINUTES)
        except GetTimeoutError as error:
            raise RayActorError(error_msg=f"A runner was not replaced within {_RESTART_MINUTES} minutes.") from error
