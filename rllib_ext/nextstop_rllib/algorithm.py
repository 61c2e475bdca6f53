"""Q-learning over a stream of check-ins, as an RLlib algorithm. One training step predicts a round, then learns it."""

import math
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn, Self

import ray
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.callbacks.utils import make_callback
from ray.rllib.utils.checkpoints import Checkpointable
from ray.rllib.utils.metrics import ENV_RUNNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME
from ray.tune import PlacementGroupFactory

from nextstop.checkins.stream import Checkins
from nextstop.cluster.capacity import Demand, cpus_each
from nextstop.cluster.ray_internals import OptionalLogdir
from nextstop.errors import NextstopError
from nextstop.evaluation import first_held_out
from nextstop.files.atomic import staged
from nextstop.files.tensors import nested, part_of
from nextstop.learning import Loop, Model
from nextstop.numerics.determinism import one_thread
from nextstop.policy import Experience, Weights, read_word_vectors
from nextstop.storage import Checkpoint, read_checkpoint, staged_run, write_checkpoint
from nextstop_rllib.config import NextstopConfig, Plan
from nextstop_rllib.curves import CurveWriter, RunningScores
from nextstop_rllib.environment import Distributed, OneProcess
from nextstop_rllib.graph_actor import GraphState
from nextstop_rllib.learner import CandidateLearner, Learners
from nextstop_rllib.rendezvous import rendezvous
from nextstop_rllib.replay_buffer import ColumnReplayBuffer

_CHECKPOINT = "nextstop"  # its folder within RLlib's checkpoint, and its key in the state


class Nextstop(OptionalLogdir, Algorithm):
    """After each `train()`, `position` is how far the stream has come, and `experience` is the newest round's."""

    @classmethod
    def get_default_config(cls) -> NextstopConfig:
        return NextstopConfig()

    @classmethod
    def default_resource_request(cls, config: Any) -> PlacementGroupFactory:
        """Return RLlib's bundles for a trial, with one more for the graph actor if there are remote runners."""
        config = cls.get_default_config().update_from_dict(config)
        config.validate()
        graph_gpus = config.resolved().graph_gpus
        bundles = super().default_resource_request(_with_cpus_that_fit(config, is_trial=True).to_dict()).bundles
        if config.num_env_runners:
            bundles.append({"CPU": config.num_cpus_per_env_runner})
        graph = bundles[-1 if config.num_env_runners else 0]
        graph["GPU"] = graph.get("GPU", 0) + graph_gpus
        return PlacementGroupFactory(bundles, config.placement_strategy)

    def __init__(self, config: Any = None, **kwargs: Any) -> None:
        if not ray.is_initialized():  # RLlib would start one that listens on every interface
            raise NextstopError("Ray is not running. Build the algorithm within `with nextstop_rllib.ray_session():`.")
        self._is_trial = kwargs.get("storage") is not None  # RLlib drops the trial's id from the config
        super().__init__(config, **kwargs)

    def setup(self, config: NextstopConfig) -> None:
        self._given, settings, is_trial = self.config, config.resolved(), self._is_trial
        assert config.stream, "`validate` has checked that"
        self._stream, words = config.stream.read(settings.privacy), config.word_vectors
        if not len(self._stream):
            raise NextstopError("There are no check-ins to train on.")
        words = read_word_vectors(words, self._stream.categories) if isinstance(words, Path) else words
        settings = settings.with_room_for(self._stream.place_count)
        self.plan = Plan(
            settings, first_held_out(len(self._stream), settings.holdout), words, config.q_head, config.reward
        )
        self.config = _with_cpus_that_fit(config.planned(self.plan), is_trial)
        self.config.freeze()
        self._loop: Loop | None = None
        self.position, self._scores = 0, RunningScores(self.plan.scored_from)
        self._curves = CurveWriter(Path(self.logdir)) if config.tensorboard and not is_trial else None
        if is_trial:
            os.umask(0o077)  # Tune copies checkpoints, which hold people's movements, and does not keep their modes
        # First, as it starts a process.
        self._environment = (Distributed if config.num_env_runners else OneProcess)(self)
        with rendezvous():
            super().setup(self.config)
        self.local_replay_buffer = ColumnReplayBuffer(settings.replay, with_next=settings.policy.gamma > 0)
        self.learners = Learners(self)
        self._environment.attach()

    @property
    def is_done(self) -> bool:
        return self.position == len(self._stream)

    def step(self) -> dict[str, Any]:
        """Go through one round, or as many as the config's minimums for an iteration ask, and return the results."""
        stop = self.position + max(1, self.config.min_sample_timesteps_per_iteration or 0)
        stop_s = time.monotonic() + (self.config.min_time_s_per_iteration or 0)
        while not self.is_done and (self.position < stop or time.monotonic() < stop_s):
            self.training_step()
        figures = self._scores.report()
        if self._curves:
            self._curves.add(self.position, {name: value for name, value in figures.items() if not math.isnan(value)})
        return self.metrics.compile() | figures | {"done": self.is_done, NUM_ENV_STEPS_SAMPLED_LIFETIME: self.position}

    def training_step(self) -> None:
        loop = self._loop or self._begin(None)
        with one_thread():
            self.experience, self.block = loop.predict(), self._environment.round.checkins
            loop.learn(len(self.block))
        self.position = loop.position
        self.metrics.log_value(
            (ENV_RUNNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME), len(self.block), reduce="lifetime_sum"
        )
        if self.experience:
            self._scores.add(self.experience, loop.rewards)
            arguments = {"env_runner": self.env_runner, "metrics_logger": self.metrics, "samples": self.experience}
            make_callback("on_sample_end", self.callbacks, self.config.callbacks_on_sample_end, kwargs=arguments)

    def blocks(self) -> Iterator[tuple[Checkins, Experience | None]]:
        """Go through the rest of the stream, and yield each round's check-ins with what was predicted for them."""
        while not self.is_done:
            self.figures = self.step()  # `train` would add a deep copy of the config for every round
            yield self.block, self.experience

    def evaluate(self, *_: Any, **__: Any) -> NoReturn:
        raise NextstopError(
            "Nextstop scores every check-in before it learns it, so train() reports the accuracy. To score other "
            "check-ins, call save_run(folder) and then nextstop.evaluate(folder, checkins)."
        )

    def to_model(self, name: str) -> Model:
        """Return the model as it is now. At the end of the stream, its discovery is fitted to all of it."""
        return self.checkpoint(name, self.is_done).model

    def save_run(self, out: str | Path, *, force: bool = False) -> None:
        """Write a run folder, which `nextstop serve` and `Recommender.load` take."""
        with staged_run(self.to_model(Path(out).resolve().name), Path(out), force):
            pass

    def checkpoint(self, name: str, is_final: bool = False) -> Checkpoint:
        """Return all that going on needs. It has views of the replay buffer, which hold until the next step."""
        loop = self._loop or self._begin(None)
        with one_thread():
            snapshot, representation, of_graph, waiting = self._environment.state(is_final)
        weights, words = self.learners.weights(), self.plan.word_vectors
        learning = {
            "policy": self.learners.each(CandidateLearner.moments)[0],
            "graph": of_graph,
            "waiting": waiting,
            "acting": self._environment.earlier,
            "replay": loop.get_state(),
        }
        model = Model(name, 0, self.plan.settings, snapshot, weights, representation, words)
        return Checkpoint(model, nested(learning), {"running": dict(self._scores.totals)})

    def resume(self, checkpoint: Checkpoint) -> None:
        """Go on from a checkpoint of the same stream and settings."""
        (model, learning, scores), self.position = checkpoint, checkpoint.position
        weights, of_policy = model.weights, part_of(learning, "policy")
        self.learners.each(lambda learner: learner.restore(weights, of_policy))
        self._scores = RunningScores(self.plan.scored_from, scores.get("running"))
        graph = GraphState(
            model.snapshot, model.representation, *(part_of(learning, each) for each in ("graph", "waiting"))
        )
        loop = self._begin(graph, part_of(learning, "acting"))
        loop.set_state(part_of(learning, "replay"))

    def get_state(self, *_: Any, **__: Any) -> dict[str, Any]:
        return {"training_iteration": self.iteration, _CHECKPOINT: self.checkpoint(self.plan.settings.preset)}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state({"training_iteration": state["training_iteration"]})
        if _CHECKPOINT in state:
            self.resume(state[_CHECKPOINT])

    def get_checkpointable_components(self) -> list[Any]:
        return []  # the weights are in Nextstop's checkpoint, with the graph and the replay buffer

    def get_ctor_args_and_kwargs(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self._given.get_state(),), {}

    def save_to_path(self, path: str | Path | None = None, *, use_msgpack: bool = False) -> str:
        """Write a checkpoint to a local folder, and return its path. RLlib's own files there hold only the config."""
        folder, state = _local(path or tempfile.mkdtemp()), self.get_state()
        with staged(folder, [_CHECKPOINT]) as stage:
            write_checkpoint(state.pop(_CHECKPOINT), stage / _CHECKPOINT, self._stream.digest())
        return Checkpointable.save_to_path(self, folder, state=state, use_msgpack=use_msgpack)

    def restore_from_path(self, path: str | Path, **_: Any) -> None:
        """Go on from what `save_to_path` wrote."""
        folder, (settings, words) = _local(path), (self.plan.settings, self.plan.word_vectors)
        self.resume(read_checkpoint(folder / _CHECKPOINT, self._stream.digest(), settings, words, "start afresh"))
        Checkpointable.restore_from_path(self, folder)

    @classmethod
    def from_checkpoint(cls, path: Any, *arguments: Any, **options: Any) -> Self:
        """Return the algorithm that `save_to_path` or Tune stored. It reads its check-ins again."""
        return super().from_checkpoint(
            str(_local(path)) if isinstance(path, str | Path) else path, *arguments, **options
        )

    def cleanup(self) -> None:
        super().cleanup()
        self._environment.close()
        if self._curves:
            self._curves.close()

    def _begin(self, start: GraphState | None, earlier: Weights | None = None) -> Loop:
        self._environment.begin(self._stream, self.position, start, earlier or {})
        parts = self._environment, self.learners, self.plan.new_reward(), self.local_replay_buffer
        self._loop = Loop(self.plan.settings, *parts, self.position)
        return self._loop


def _with_cpus_that_fit(config: NextstopConfig, is_trial: bool) -> NextstopConfig:
    """Processes share cores if they must. Ray would wait for ever for a whole one each."""
    gpus = [config.num_gpus_per_learner] * config.num_learners + [0.0] * config.num_env_runners
    if gpus and ray.is_initialized() and (config.num_cpus_per_env_runner, config.num_cpus_per_learner) == (1, "auto"):
        gpus += [config.resolved().graph_gpus] * bool(config.num_env_runners) + [0.0] * is_trial
        group = ray.util.get_current_placement_group()
        cpus = group.bundle_specs[-1]["CPU"] if group else cpus_each(Demand(gpus))
        config.num_cpus_per_env_runner = config.num_cpus_per_learner = config.num_cpus_for_main_process = cpus
    return config


def _local(path: str | Path) -> Path:
    if "://" in str(path):
        raise NextstopError(f"{path} is not a local folder. For cloud storage, give Tune a `storage_path`.")
    return Path(path).resolve()
