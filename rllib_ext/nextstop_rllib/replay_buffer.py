"""The library's replay buffer, as one of RLlib's."""

from ray.rllib.utils.replay_buffers.base import ReplayBufferInterface

from nextstop.policy import ReplayBuffer


class ColumnReplayBuffer(ReplayBuffer, ReplayBufferInterface):
    """Adds and samples columns. RLlib's own buffers take episodes, whose objects cost more than the learning does."""
