"""Prioritized replay, in columns."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from nextstop.observation.observations import NO_TABLE, widened
from nextstop.policy.config import ReplayConfig, RewardConfig
from nextstop.policy.experience import Experience
from nextstop.policy.reward import SlidingReward
from nextstop.tensors import Tensors, nested, part_of

Batch = dict[str, NDArray]

_OBSERVATION = ("state", "features", "mask")


class Replay:
    """A ring of the latest rows in stream order, so that a row's next state is the row after it."""

    def __init__(self, config: ReplayConfig, reward: RewardConfig, with_next: bool, seed: int) -> None:
        self.config, self._with_next, self._seed = config, with_next, seed
        self._reward = SlidingReward(reward)
        self._columns: Batch = {}
        self._users = np.zeros(config.capacity, np.int64)
        self._held = np.zeros(config.capacity, bool)
        self._priorities = np.zeros(config.capacity)
        self._added = 0
        self._table = NO_TABLE  # the newest, in place of one for each row

    def __len__(self) -> int:
        return int(self._held.sum())

    def add(self, experience: Experience) -> NDArray[np.float32]:
        """Keep the next rows of the stream, those that had an action, and return their rewards."""
        experience = experience.acted()
        columns = {name: getattr(experience, name) for name in (*_OBSERVATION, "truth", "action")}
        columns["reward"] = self._reward(experience.reward_terms)
        rows = (self._added + np.arange(len(experience.user))) % self.config.capacity
        for name, column in columns.items():
            if name not in self._columns:
                self._columns[name] = np.zeros((self.config.capacity, *column.shape[1:]), column.dtype)
            held = self._columns[name] = widened(self._columns[name], column.shape[-1])
            held[rows] = widened(column, held.shape[-1])
        self._table = experience.table
        # A new row's TD error is unknown, so it starts level with the highest.
        self._priorities[rows] = columns["reward"] if self.config.priority == "reward" else self._priorities.max()
        self._users[rows], self._held[rows] = experience.user, True
        self._added += len(rows)
        return columns["reward"]

    def forget(self, user: int) -> None:
        rows = np.flatnonzero(self._held & (self._users == user))
        for column in (*self._columns.values(), self._users, self._held, self._priorities):
            column[rows] = 0

    def state(self) -> Tensors:
        """Views, which hold until the next change."""
        rows = self._columns | {"users": self._users, "held": self._held, "priorities": self._priorities}
        rest = {"added": np.array(self._added), "table": self._table, "terms": self._reward.earlier}
        return nested({"rows": {name: column[: self._added] for name, column in rows.items()}}) | rest

    def restore(self, state: Tensors) -> None:
        for name, rows in part_of(state, "rows").items():
            self._columns[name] = np.zeros((self.config.capacity, *rows.shape[1:]), rows.dtype)
            self._columns[name][: len(rows)] = rows
        self._users, self._held, self._priorities = map(self._columns.pop, ("users", "held", "priorities"))
        self._added, self._table, self._reward.earlier = int(state["added"]), state["table"], state["terms"]

    def train(self, start: int, stop: int, update: Callable[[Batch], NDArray[np.float32]]) -> None:
        """Make the updates that stream positions `start` to `stop` earn. `update` returns its batch's TD errors."""
        random = np.random.default_rng([self._seed, stop])
        newest = (self._added - 1) % self.config.capacity
        usable = np.flatnonzero(self._held)
        if self._with_next:
            usable = usable[usable != newest]
        for _ in range(self._earned(stop) - self._earned(start) if len(usable) else 0):
            rows = self._draw(usable, random)
            td_errors = update(self._batch(rows))
            if self.config.priority == "td":
                self._priorities[rows] = np.abs(td_errors)

    def _earned(self, position: int) -> int:
        return int(position / self.config.checkins_per_update + self.config.early_updates * math.sqrt(position))

    def _draw(self, usable: NDArray[np.int64], random: np.random.Generator) -> NDArray[np.int64]:
        size = self.config.batch_size
        if self.config.priority == "uniform":
            return random.choice(usable, size)
        priorities = self._priorities[usable]
        if self.config.draw == "top-k":
            return np.resize(usable[np.argpartition(-priorities, min(size, len(usable)) - 1)[:size]], size)
        weights = np.exp((priorities - priorities.max()) / self.config.temperature)
        return random.choice(usable, size, p=weights / weights.sum())

    def _batch(self, rows: NDArray[np.int64]) -> Batch:
        batch = {name: column[rows] for name, column in self._columns.items()}
        if self._with_next:
            batch |= {f"next_{name}": self._columns[name][(rows + 1) % self.config.capacity] for name in _OBSERVATION}
        if len(self._table):
            batch |= {name: self._table[None] for name in batch if name.endswith("features")}
        return batch
