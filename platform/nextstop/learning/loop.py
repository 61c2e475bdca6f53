"""Predict, then learn: the one loop. Python, RLlib and the service differ only in the parts that they give it."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from nextstop.config import Config
from nextstop.features.embedding import reward_gradients
from nextstop.files.tensors import Tensors
from nextstop.learning.events import Event
from nextstop.learning.rollout import Rollout
from nextstop.policy import Batch, Experience, Learner, Policy, ReplayBuffer, Reward, replay_once
from nextstop.representation.embeddings import EmbeddingRows
from nextstop.representation.reward_gradients import RewardGradients


class Environment(Protocol):
    """The graph that check-ins go into, with its embeddings and discovery."""

    def collect(self) -> Rollout:
        """Return what was predicted for the check-ins since the last call."""

    def feed_back(self, gradients: RewardGradients) -> None:
        """Keep the policy's gradients for the next `learn`."""

    def learn(self) -> list[Event]:
        """Learn embeddings from those check-ins, and fit discovery if that is due. Return what changed here."""


class Loop:
    """Each round is one or more calls of `predict`, and then one of `learn`."""

    def __init__(
        self,
        config: Config,
        environment: Environment,
        learner: Learner[Policy],
        reward: Reward,
        replay: ReplayBuffer,
        position: int,
    ) -> None:
        self._config, self.environment, self._learner, self._reward = config, environment, learner, reward
        self.replay, self.position = replay, position  # the position is how many check-ins have earned their updates
        self.rewards = np.empty(0, np.float32)  # of the rows that were added last

    def predict(self, admit: Callable[[Experience, NDArray[np.bool_]], NDArray] | None = None) -> Experience | None:
        """Return what was predicted with the weights from before these check-ins, and keep it to learn from.

        `admit` is given the experience and the rows that could be kept, and returns those to keep.
        """
        experience, departures = self.environment.collect()
        for user in departures:
            self.replay.forget(user)
        self.rewards = self.rewards[:0]
        if experience:
            left_at = [departures.get(user, 0) for user in experience.user.tolist()] if departures else 0
            kept = experience.observations.mask.any(1) & (experience.position >= left_at)
            kept = admit(experience, kept) if admit else kept
            if kept.any():
                self._remember(experience if kept.all() else experience.take(kept))
        return experience

    def learn(self, checkins: int) -> list[Event]:
        """Let the graph learn, and make the updates that so many more check-ins earn. Return the graph's changes."""
        events, stop = self.environment.learn(), self.position + checkins
        random = np.random.default_rng([self._config.seed, stop])
        for _ in range(self._config.replay.updates_by(stop) - self._config.replay.updates_by(self.position)):
            replay_once(self.replay, self._learner, random)
        self.position = stop
        return events

    def get_state(self) -> Tensors:
        return self.replay.get_state() | {"terms": self._reward.earlier}

    def set_state(self, state: Tensors) -> None:
        self.replay.set_state(state)
        self._reward.earlier = state["terms"]

    def _remember(self, experience: Experience) -> None:
        seen = experience.observations
        action = experience.action
        self.rewards = self._reward.weigh(experience.reward_terms)
        batch: Batch = {"state": seen.state, "features": seen.features, "mask": seen.mask, "table": seen.table}
        batch.update(user=experience.user, truth=experience.truth, action=action, reward=self.rewards)
        if experience.log_weights.size:
            batch["log_weights"] = experience.log_weights
        self.replay.add(batch)
        if self._config.representation.feedback_rate:
            of_states, of_places = self._learner.policy.input_gradients(seen, action, self.rewards)
            chosen = seen.candidates[np.arange(len(action)), action].astype(np.int64)
            rows = EmbeddingRows(experience.user, of_states), EmbeddingRows(chosen, of_places)
            self.environment.feed_back(reward_gradients(self._config.policy.inputs, *rows))
