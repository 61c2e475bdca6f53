"""The loop's environment under RLlib: a stream, gone through by the algorithm's own env runner or by remote ones."""

import contextlib
from collections import deque
from typing import Any, NamedTuple

import ray
from ray.exceptions import GetTimeoutError, ObjectLostError, RayActorError
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from nextstop.checkins.stream import Checkins
from nextstop.learning import Event, Rollout, RolloutBuffer, StreamEnvironment
from nextstop.learning.environment import counter_at
from nextstop.learning.schedule import Round, rounds
from nextstop.policy import Weights, merge
from nextstop.representation.reward_gradients import RewardGradients
from nextstop_rllib.graph_actor import GraphActor, GraphState, begin_graph, state_of

_ATTEMPTS = 5  # at sampling one round, before a run gives up on a runner
_RESTART_MINUTES = 10  # long, since the autoscaler may have to replace a machine


class OneProcess(StreamEnvironment):
    """With no remote runner there is nobody to publish to, so the one graph is in the algorithm's process."""

    def __init__(self, algorithm: Any) -> None:
        self._algorithm = algorithm

    def attach(self) -> None:
        """Do nothing, as the runner is at hand."""

    def begin(self, stream: Checkins, position: int, start: GraphState | None, earlier: Weights) -> None:
        algorithm, plan = self._algorithm, self._algorithm.plan
        learning = begin_graph(plan.settings, stream.catalogue, start)
        rollouts = RolloutBuffer(learning.trainer, plan.new_reward(), algorithm.env_runner)
        rollouts.counter = counter_at(plan.settings, stream, position, plan.scored_from)
        rest = rounds(plan.settings, stream, position)
        super().__init__(learning, rollouts, rest, plan.scored_from, algorithm.learners.weights, earlier)

    def state(self, is_final: bool) -> GraphState:
        return state_of(self.learning, is_final)

    def close(self) -> None:
        """Do nothing, as there is no process to end."""


class _Order(NamedTuple):
    """A round that the runners have been sent."""

    round_: Round
    arguments: dict[str, Any]  # of `sample`, in Ray's memory
    shards: list[ray.ObjectRef]  # by runner


class Distributed:
    """The runners observe one round while the learner and the graph actor learn from the one before."""

    def __init__(self, algorithm: Any) -> None:
        self._algorithm, self._plan = algorithm, algorithm.plan
        options = {"num_cpus": algorithm.config.num_cpus_per_env_runner, "num_gpus": self._plan.settings.graph_gpus}
        if group := ray.util.get_current_placement_group():  # under Tune, where the last bundle is for it
            options["scheduling_strategy"] = PlacementGroupSchedulingStrategy(group, group.bundle_count - 1)
        self._graph_actor = ray.remote(GraphActor).options(**options).remote(self._plan.settings)

    def attach(self) -> None:
        """Find the runners, once RLlib has started them. Its own calls would pass over one that has failed."""
        group = self._algorithm.env_runner_group
        self._runners = group.foreach_env_runner(lambda _: ray.get_runtime_context().current_actor)

    def begin(self, stream: Checkins, position: int, start: GraphState | None, earlier: Weights) -> None:
        self._stream, self._rounds, self.earlier = stream, rounds(self._plan.settings, stream, position), earlier
        self._next, self._orders = next(self._rounds, None), deque[_Order]()
        self._gradients: RewardGradients | None = None
        self._learned = self._graph_actor.begin.remote(stream.catalogue, start)
        ray.get(self._learned)
        self._start(self._runners, position)

    def collect(self) -> Rollout:
        """Return every shard's rows. A runner that has failed observes its own again."""
        latest = self._algorithm.learners.weights()
        if not self._orders:
            assert self._next
            is_ahead = self._next.is_ahead
            self._send(self.earlier if is_ahead and self.earlier else latest, [] if is_ahead else self._learned)
        self.round, self.earlier = self._orders[0].round_, latest
        if self._next and self._next.is_ahead:
            self._send(latest, self._learned if self.round.is_ahead else [])
        shards = [self._shard(runner) for runner in range(len(self._runners))]
        self._sent = self._orders.popleft().arguments["round_"]
        return Rollout(merge([shard.experience for shard in shards if shard.experience]), shards[0].departures)

    def feed_back(self, gradients: RewardGradients) -> None:
        self._gradients = gradients

    def learn(self) -> list[Event]:
        """Set the graph actor to work. What it learns goes to the runners alone."""
        self._learned, self._gradients = self._graph_actor.learn.remote(self._sent, self._gradients), None
        return []

    def state(self, is_final: bool) -> GraphState:
        ray.get(self._learned)
        return ray.get(self._graph_actor.state.remote(is_final))

    def close(self) -> None:
        ray.kill(self._graph_actor)

    def _send(self, weights: Weights, learned: Any) -> None:
        assert self._next
        arguments = {"round_": ray.put(self._next), "weights": ray.put(weights), "learned": learned}
        self._orders.append(_Order(self._next, arguments, [each.sample.remote(**arguments) for each in self._runners]))
        self._next = next(self._rounds, None)

    def _start(self, runners: list[Any], position: int) -> None:
        snapshot, plan = self._graph_actor.snapshot.remote(), self._plan
        counter = ray.put(counter_at(plan.settings, self._stream, position, plan.scored_from))
        for runner in runners:
            runner.begin.remote(snapshot, counter)

    def _shard(self, index: int) -> Rollout:
        runner = self._runners[index]
        for _ in range(_ATTEMPTS):
            with contextlib.suppress(RayActorError, ObjectLostError):
                if shard := ray.get(self._orders[0].shards[index]):
                    return shard
            ray.get(self._learned)  # the graph actor may be the one that died
            _wait_for(runner)
            self._start([runner], self.round.start)
            for number, order in enumerate(self._orders):  # the snapshot has what was learned for the first
                order.shards[index] = runner.sample.remote(**order.arguments | ({} if number else {"learned": []}))
        raise RayActorError(error_msg=f"A runner failed {_ATTEMPTS} times on one round.")


def _wait_for(runner: Any) -> None:
    """A call fails at once while Ray is restarting a runner. One that may be retried waits."""
    try:
        ray.get(runner.ping.options(max_task_retries=-1).remote(), timeout=60 * _RESTART_MINUTES)
    except GetTimeoutError as error:
        raise RayActorError(error_msg=f"A runner was not replaced within {_RESTART_MINUTES} minutes.") from error
