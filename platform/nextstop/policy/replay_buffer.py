"""Prioritized replay, in columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextstop.features.observations import NO_TABLE, widened
from nextstop.files.tensors import Tensors, nested, part_of
from nextstop.policy.config import ReplayConfig
from nextstop.policy.trainer import Batch, Learner

_OBSERVATION = ("state", "features", "mask")


class ReplayBuffer:
    """A ring of the latest rows in stream order, so that a row's next state is the row after it."""

    def __init__(self, config: ReplayConfig, with_next: bool) -> None:
        self._config, self._with_next, self._added = config, with_next, 0
        self._columns: Batch = {}
        self._users, self._held = np.zeros(config.capacity, np.int64), np.zeros(config.capacity, bool)
        self._priorities = np.zeros(config.capacity)
        self._usable: NDArray[np.int64] | None = None  # the rows that are held, until that changes
        self._table: NDArray = NO_TABLE  # the newest, in place of one for each row

    def __len__(self) -> int:
        return int(self._held.sum())

    def add(self, batch: Batch, **_: Any) -> None:
        """Keep the next rows of the stream: an observation's columns, `reward`, `user`, and whatever the loss takes."""
        columns, capacity = dict(batch), self._config.capacity
        users, self._table = columns.pop("user"), columns.pop("table", NO_TABLE)
        rows = (self._added + np.arange(len(users))) % capacity
        for name, column in columns.items():
            if name not in self._columns:
                self._columns[name] = np.zeros((capacity, *column.shape[1:]), column.dtype)
            held = self._columns[name] = widened(self._columns[name], column.shape[-1])
            held[rows] = widened(column, held.shape[-1])
        self._prioritize(rows)
        self._users[rows], self._held[rows] = users, True
        self._added, self._usable = self._added + len(rows), None

    def sample(self, num_items: int | None = None, random: np.random.Generator | None = None, **_: Any) -> Batch:
        """Draw a batch, with each row's place in the ring under `batch_indexes`. It is empty if no row can be drawn."""
        if self._usable is None:
            self._usable = np.flatnonzero(self._held)
        usable, capacity = self._usable, self._config.capacity
        if self._with_next:
            usable = usable[usable != (self._added - 1) % capacity]
        if not len(usable):
            return {}
        rows = self._draw(usable, num_items or self._config.batch_size, random or np.random.default_rng())
        batch = {name: column.take(rows, 0) for name, column in self._columns.items()}
        if self._with_next:
            batch |= {f"next_{name}": self._columns[name][(rows + 1) % capacity] for name in _OBSERVATION}
        if len(self._table):
            batch |= {name: self._table[None] for name in batch if name.endswith("features")}
        return batch | {"batch_indexes": rows}

    def update_priorities(self, rows: NDArray[np.int64], td_errors: NDArray[np.float32]) -> None:
        """Take the TD errors of a batch's rows, if priorities go by those (DRPR eq. 3)."""
        if self._config.priority == "td":
            self._priorities[rows] = np.abs(td_errors)

    def forget(self, user: int) -> None:
        """Wipe a user's rows."""
        self._wipe(np.flatnonzero(self._held & (self._users == user)))

    def get_state(self) -> Tensors:
        """Return views of the content, which hold until the next change."""
        rows = self._columns | {"users": self._users, "held": self._held, "priorities": self._priorities}
        rest = {"added": np.array(self._added), "table": self._table}
        return nested({"rows": {name: column[: self._added] for name, column in rows.items()}}) | rest

    def set_state(self, state: Tensors) -> None:
        self._columns = {}
        for name, rows in part_of(state, "rows").items():
            self._columns[name] = np.zeros((self._config.capacity, *rows.shape[1:]), rows.dtype)
            self._columns[name][: len(rows)] = rows
        self._users, self._held, self._priorities = map(self._columns.pop, ("users", "held", "priorities"))
        self._added, self._table = int(state["added"]), state["table"]
        self._usable = None

    def _wipe(self, rows: NDArray[np.int64]) -> None:
        for column in (*self._columns.values(), self._users, self._held, self._priorities):
            column[rows] = 0
        self._usable = None

    def _prioritize(self, rows: NDArray[np.int64] | int) -> None:
        """A new row's TD error is unknown, so it starts level with the highest."""
        is_by_reward = self._config.priority == "reward"
        self._priorities[rows] = self._columns["reward"][rows] if is_by_reward else self._priorities.max()

    def _draw(self, usable: NDArray[np.int64], size: int, random: np.random.Generator) -> NDArray[np.int64]:
        if self._config.priority == "uniform":
            return random.choice(usable, size)
        priorities = self._priorities[usable]
        if self._config.draw == "top-k":
            return np.resize(usable[np.argpartition(-priorities, min(size, len(usable)) - 1)[:size]], size)
        weights = np.exp((priorities - priorities.max()) / self._config.temperature)
        return random.choice(usable, size, p=weights / weights.sum())


def replay_once(replay: ReplayBuffer, learner: Learner, random: np.random.Generator) -> None:
    """Give a learner one batch, and the buffer its TD errors."""
    if batch := replay.sample(random=random):
        rows = batch.pop("batch_indexes")
        replay.update_priorities(rows, learner.update(batch))
