"""The algorithm's config: RLlib's settings and Nextstop's, as one."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.tune.result import STDERR_FILE, STDOUT_FILE

from nextstop.config import Config, flat, load_config
from nextstop.errors import NextstopError
from nextstop.policy import QHead, Reward, RewardFunction, WordVectors
from nextstop_rllib.env_runner import ShardEnvRunner
from nextstop_rllib.learner import CandidateLearner
from nextstop_rllib.rl_module import CandidateModule
from nextstop_rllib.stream import Stream

# RLlib's name for a setting -> Nextstop's. The first holds the value, or None for the preset's.
_SAME = {
    "lr": "policy.learning_rate",
    "gamma": "policy.gamma",
    "epsilon": "policy.epsilon",
    "train_batch_size": "replay.batch_size",
    "seed": "seed",
}
_PROCESSES = {"num_env_runners": "runners", "num_learners": "learners", "num_gpus_per_learner": "gpus_per_learner"}
# The rest of what takes effect.
_HEEDED = {
    *("stream", "nextstop_settings", "word_vectors", "q_head", "reward", "tensorboard", "replay_buffer_config"),
    *("_train_batch_size_per_learner", "grad_clip", "grad_clip_by", "env_runner_cls", "_learner_class"),
    *("min_sample_timesteps_per_iteration", "min_time_s_per_iteration", "log_level", "log_sys_usage", "log_gradients"),
    *("num_cpus_per_env_runner", "num_cpus_per_learner", "num_cpus_for_main_process", "placement_strategy"),
    *("custom_resources_per_env_runner", "custom_resources_per_learner", "custom_resources_for_main_process"),
    *("callbacks", "callbacks_on_algorithm_init", "callbacks_on_train_result", "callbacks_on_checkpoint_loaded"),
    *("callbacks_on_sample_end", "local_gpu_idx", "simple_optimizer", "class"),
    *(STDOUT_FILE, STDERR_FILE),  # Tune adds these to a trial's config
}
_INSTEAD = {
    "env": "Give the stream with .checkins().",
    "explore": "Set epsilon=0.",
    "evaluation_interval": "Every check-in is scored before it is learned, so train() reports the accuracy.",
    "target_network_update_freq": "Set policy.target_every, which counts updates.",
    "training_intensity": "Set replay.checkins_per_update.",
    "rollout_fragment_length": "Set block.",
    "hiddens": "Set policy.hidden.",
    "_model_config": "Set policy.hidden, or give a Q-head with .training(q_head=).",
    "_rl_module_spec": "Give a Q-head with .training(q_head=).",
}


@dataclass(frozen=True, repr=False)
class Plan:
    """What the algorithm works out from its config and its stream, and hands to its runners and learners."""

    settings: Config
    scored_from: int
    word_vectors: WordVectors
    q_head: type[QHead] | None
    reward_function: RewardFunction | None

    def new_reward(self) -> Reward:
        return Reward(self.settings.reward, self.word_vectors, self.reward_function)

    def __deepcopy__(self, memo: object) -> Self:
        return self


class NextstopConfig(AlgorithmConfig):
    """Says what `Nextstop` learns from, and how. A setting of RLlib's either takes effect or is refused.

    >>> NextstopConfig().settings({"graph.window": 100}).training(lr=0.001).resolved().policy.learning_rate
    0.001
    """

    def __init__(self, algo_class: type | None = None) -> None:
        from nextstop_rllib.algorithm import Nextstop

        super().__init__(algo_class=algo_class or Nextstop)
        self.lr = self.gamma = self.epsilon = self.train_batch_size = self.seed = None
        self.stream: Stream | None = None
        self.word_vectors: Path | WordVectors = {}
        self.nextstop_settings: dict[str, Any] = {}
        self.q_head: type[QHead] | None = None
        self.reward: RewardFunction | None = None
        self.replay_buffer_config: dict[str, Any] = {}
        self.tensorboard = True
        self.plan: Plan | None = None
        self.env_runner_cls = ShardEnvRunner
        self.torch_ddp_kwargs = {"broadcast_buffers": False}  # `batch_shares` keeps them alike
        self.log_gradients = self.log_sys_usage = False
        self.merge_env_runner_states = self.broadcast_env_runner_states = False  # there are no connectors to sync
        self.delay_between_env_runner_restarts_s = 0.0

    def checkins(self, data: Any, *, word_vectors: str | Path | None = None, **options: Any) -> Self:
        """Set the stream: a `Checkins`, or the data and options of `nextstop.read_checkins`, and any GloVe file."""
        self.stream, self.word_vectors = Stream(data, options), Path(word_vectors).resolve() if word_vectors else {}
        return self

    def settings(self, settings: Mapping[str, Any] | Config) -> Self:
        """Set any of Nextstop's settings, `preset` too, by their dotted keys. Tune can sweep any of them."""
        given = dict(flat(settings.model_dump()) if isinstance(settings, Config) else settings)
        if given.get("learners") == 1:
            given["learners"] = 0  # RLlib's way to say that the one learner needs no process of its own
        for name, key in (_SAME | _PROCESSES).items():
            if key in given:
                setattr(self, name, given.pop(key))
        self.nextstop_settings = self.nextstop_settings | given
        return self

    def training(self, **options: Any) -> Self:
        """Set RLlib's options of training, and `epsilon`, `replay_buffer_config`, `q_head` and `reward`."""
        for name in {"epsilon", "replay_buffer_config", "q_head", "reward"} & options.keys():
            setattr(self, name, options.pop(name))
        if unknown := options.keys() - AlgorithmConfig.training.__code__.co_varnames:
            raise _refusal(min(unknown))
        return super().training(**options)

    def reporting(self, *, tensorboard: bool | None = None, **options: Any) -> Self:
        """Set RLlib's options of reporting. Outside Tune, `tensorboard` writes curves to the algorithm's `logdir`."""
        self.tensorboard = self.tensorboard if tensorboard is None else tensorboard
        return super().reporting(**options)

    def resolved(self) -> Config:
        """Return all settings in Nextstop's terms. Raise `NextstopError` for one that is unknown or out of range."""
        given = {key: value for name, key in _SAME.items() if (value := getattr(self, name)) is not None}
        given |= {"runners": self.num_env_runners or 1, "learners": self.num_learners or 1}
        given["gpus_per_learner"] = self.num_gpus_per_learner
        if self.to_dict()["_train_batch_size_per_learner"] is not None:
            given["replay.batch_size"] = self.total_train_batch_size
        for name, value in self.replay_buffer_config.items():
            given[f"replay.{name}"] = value
        for key, own in ("policy.head", self.q_head), ("reward.function", self.reward):
            given |= {key: f"{own.__module__}:{own.__qualname__}"} if own else {}
        return load_config(settings=dict(flat(self.nextstop_settings)) | given)

    def planned(self, plan: Plan) -> Self:
        """Return a copy for the algorithm's parts, with the values that the preset gave filled in."""
        config, values = self.copy(copy_frozen=False), dict(flat(plan.settings.model_dump()))
        vars(config).update({name: values[key] for name, key in _SAME.items()})
        config.plan, config.create_local_env_runner, config.replay_buffer_config = plan, not self.num_env_runners, {}
        return config

    def validate(self) -> None:
        if not (self.plan or self.in_evaluation):  # those two are copies of a config that has passed
            ours, usual = self.to_dict(), type(self)().to_dict()
            for name in ours.keys() - _HEEDED - _SAME.keys() - _PROCESSES.keys():
                if name not in usual or ours[name] != usual[name]:
                    raise _refusal(name)
            if not self.stream:
                raise NextstopError('The config has no stream. Give it one, as in .checkins("checkins.csv").')
            self.resolved()
        super().validate()

    def get_default_learner_class(self) -> type:
        return CandidateLearner

    def get_default_rl_module_spec(self) -> RLModuleSpec:
        return RLModuleSpec(CandidateModule)

    @property
    def model_config(self) -> dict[str, Any]:
        return {"settings": self.plan.settings, "q_head": self.plan.q_head} if self.plan else {}


def _refusal(name: str) -> NextstopError:
    instead = _INSTEAD.get(name, "Leave it out. The manual's page on RLlib lists the settings that do.")
    return NextstopError(f"RLlib's setting `{name.strip('_')}` has no effect on Nextstop. {instead}")
