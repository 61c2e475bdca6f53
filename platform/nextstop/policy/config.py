"""Settings of the policy and of how it learns."""

import math
from typing import Literal

from pydantic import Field, PositiveInt

from nextstop.features.embedding import Inputs
from nextstop.settings import Settings

Activation = Literal["silu", "relu"]
_SLOWEST = 64


class PolicyConfig(Settings):
    inputs: Inputs = "paths"
    """Path features; or embeddings: the pooled graph's with each candidate's (DRPR), or with the user's (RIRL)."""

    outputs: int = Field(default=0, ge=0)
    """Above 0, the head is a plain DQN with outputs for this many places. Training raises it to fit its data."""

    head: str | None = None
    """A [Q-head of your own](rllib.md#your-own-q-head), as `my.module:Class`."""

    hidden: tuple[PositiveInt, ...] = Field(default=(64, 32), min_length=1)
    """The widths of the Q-head's layers."""

    activation: Activation = "silu"
    """Of those layers. A plain DQN always has `relu`."""

    learning_rate: float = Field(default=0.003, gt=0)
    """Of AdamW."""

    weight_decay: float = Field(default=0.2, ge=0)
    """Of AdamW."""

    gamma: float = Field(default=0.0, ge=0, lt=1)
    """The discount. A logged stream goes on whatever is recommended, so by default the future counts for nothing."""

    epsilon: float = Field(default=0.05, ge=0, le=1)
    """The chance that the rewarded action is a random candidate. Recommendations never are."""

    td_weight: float = Field(default=1.0, ge=0)
    """Of the squared temporal-difference error, in the loss."""

    imitation_weight: float = Field(default=1.0, ge=0)
    """Of the cross-entropy of the true place among the candidates, in the loss."""

    target_every: int = Field(default=100, ge=1)
    """Updates between two refreshes of the target network."""

    average_over: int = Field(default=200, ge=1)
    """The policy acts with its weights averaged over about this many updates."""


class RewardConfig(Settings):
    """DRPR eq. 1."""

    distance_weight: float = Field(default=0.2, ge=0)
    """`λ_d`."""

    category_weight: float = Field(default=0.2, ge=0)
    """`λ_c`."""

    place_weight: float = Field(default=0.6, ge=0)
    """`λ_p`."""

    baseline_window: int = Field(default=1000, ge=0)
    """Each term's baseline is its mean over this many earlier check-ins. With 0 there are no baselines."""

    function: str | None = None
    """A [reward of your own](rllib.md#your-own-reward) in place of eq. 1, as `my.module:function`."""


class ReplayConfig(Settings):
    capacity: int = Field(default=50_000, ge=2)
    """How many of the latest check-ins are kept to learn from."""

    batch_size: int = Field(default=128, ge=1)
    """Check-ins in one update."""

    candidates: int | None = Field(default=24, ge=6)
    """How many of a check-in's candidates are kept: the true one, the best, and a third by lot. Null: all."""

    checkins_per_update: float = Field(default=64, gt=0)
    """How many new check-ins earn one update."""

    slow_after: int | None = Field(default=2048, ge=1)
    """After this many earned updates, they grow only as the stream's logarithm, down to a 64th of the rate."""

    early_updates: float = Field(default=2.0, ge=0)
    """Until `slow_after`, n check-ins have earned this many times √n extra updates."""

    priority: Literal["uniform", "reward", "td"] = "uniform"
    """What makes a check-in more likely to be replayed: nothing, its reward (eq. 2) or its TD error (eq. 3)."""

    draw: Literal["softmax", "top-k"] = "softmax"
    """Whether a batch is drawn from the softmax of the priorities, or is the highest of them."""

    temperature: float = Field(default=0.1, gt=0)
    """Of that softmax. Rewards and their errors lie within 0 and 1, so at 1 it is nearly uniform."""

    def updates_by(self, checkins: int) -> int:
        """Return how many updates a stream of that length has earned.

        >>> [ReplayConfig(early_updates=0).updates_by(131_072 * times) for times in (1, 4, 64, 128)]
        [2048, 4887, 10565, 12613]

        """
        earned, slow_after = checkins / self.checkins_per_update, self.slow_after or math.inf
        early = self.early_updates * math.sqrt(min(checkins, slow_after * self.checkins_per_update))
        if earned > slow_after:
            slowing = min(earned, _SLOWEST * slow_after)
            earned = slow_after * (1 + math.log(slowing / slow_after)) + (earned - slowing) / _SLOWEST
        return int(earned + early)
