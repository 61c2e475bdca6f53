"""RLlib's own DQN, env runner, connectors and replay buffer, around Nextstop's module and observations."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.utils.metrics import ENV_RUNNER_RESULTS, LEARNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME
from ray.tune import register_env

from nextstop import Checkins, Config
from nextstop.candidates.query import query_at
from nextstop.learning import EmbeddingTrainer
from nextstop_rllib.rl_module import Q_VALUES, CandidateModule, spaces

WIDTH = 64  # check-ins in one step of the environment


class StreamEnv(gym.vector.VectorEnv):
    """Each step gives the next check-ins of the stream. The reward is for the right place alone, which is less work."""

    def __init__(self, stream: Checkins, config: Config) -> None:
        self.num_envs, self.metadata = WIDTH, {"autoreset_mode": gym.vector.AutoresetMode.NEXT_STEP}
        self.single_observation_space, self.single_action_space = spaces(config)
        self.observation_space, self.action_space = (gym.vector.utils.batch_space(s, WIDTH) for s in spaces(config))
        self._replica, self._blocks = EmbeddingTrainer(config), stream.blocks(WIDTH)

    def reset(self, **options: Any) -> tuple[dict, dict]:
        return self._observe(), {}

    def step(self, actions: np.ndarray) -> tuple:
        rewards, never = self._is_true[np.arange(WIDTH), actions].astype(float), np.zeros(WIDTH, bool)
        if self._replica.graph.position % self._replica.config.block == 0:
            self._replica.learn()
            self._replica.refit()
        return self._observe(), rewards, never, never, {}

    def _observe(self) -> dict:
        buffer, places, graph = self._replica.new_buffer(WIDTH), [], self._replica.graph
        for checkin in next(self._blocks):
            buffer.add(self._replica.world, query_at(graph, checkin.user_id, checkin.time_s, checkin.utc_offset_s))
            self._replica.apply(checkin)
            places.append(graph.places.find(checkin.place.poi_id))
        seen = buffer.finish()
        self._is_true = seen.candidates == np.array(places)[:, None]
        return {name: getattr(seen, name).astype(space.dtype) for name, space in self.single_observation_space.items()}


class StockModule(CandidateModule):
    """With the outputs that RLlib's own loss takes."""

    def _forward_inference(self, batch: dict, **options: Any) -> dict:
        return {Columns.ACTIONS: self.compute_q_values(batch)[Q_VALUES].argmax(1)}

    _forward_exploration = _forward_inference

    def _forward_train(self, batch: dict, **options: Any) -> dict:
        future = self.forward_target({Columns.OBS: batch[Columns.NEXT_OBS]})[Q_VALUES]
        return {
            Q_VALUES: torch.nan_to_num(self.compute_q_values(batch)[Q_VALUES], neginf=0),
            "qf_target_next_preds": torch.nan_to_num(future, neginf=0),
        }


def positions(stream: Checkins, config: Config) -> Iterator[int]:
    """Train with one remote runner, on as many batches of the same size as Nextstop does. Ray must be running."""

    def make(env_config: dict) -> StreamEnv:
        return StreamEnv(stream, config)

    register_env("stream", make)
    replay = config.replay
    algorithm = (
        DQNConfig()
        .environment("stream", disable_env_checking=True)
        .env_runners(
            num_env_runners=1,
            num_envs_per_env_runner=WIDTH,
            gym_env_vectorize_mode="vector_entry_point",
            rollout_fragment_length=config.block // WIDTH,
            create_local_env_runner=False,
        )
        .training(
            train_batch_size_per_learner=replay.batch_size,
            training_intensity=replay.batch_size / replay.checkins_per_update / 2,  # RLlib counts a local runner too
            replay_buffer_config={"type": "EpisodeReplayBuffer", "capacity": replay.capacity},
            num_steps_sampled_before_learning_starts=0,
            double_q=False,
            dueling=False,
            gamma=config.policy.gamma,
        )
        .reporting(min_sample_timesteps_per_iteration=0, min_time_s_per_iteration=0)
        .rl_module(rl_module_spec=RLModuleSpec(StockModule, model_config={"settings": config}))
        .build_algo()
    )
    try:
        while True:
            result = algorithm.step()
            rows = result[LEARNER_RESULTS][DEFAULT_MODULE_ID]["num_module_steps_trained"]
            assert rows == config.block / replay.checkins_per_update * replay.batch_size
            yield int(result[ENV_RUNNER_RESULTS][NUM_ENV_STEPS_SAMPLED_LIFETIME])
    finally:
        algorithm.stop()
