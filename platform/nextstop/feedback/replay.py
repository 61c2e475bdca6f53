"""Prioritized replay of lists, whose outcomes may still change after they were added."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from nextstop.feedback.config import FeedbackConfig
from nextstop.feedback.head import REWARDED
from nextstop.feedback.lists import LEARNED_PLACES, GivenList, Outcome
from nextstop.graph.id_index import IdIndex
from nextstop.graph.schema import NONE
from nextstop.policy import Batch, ReplayBuffer
from nextstop.policy.config import ReplayConfig

# One user has a say of up to this many times the median established user's lists, or else of that many lists.
_USER_SHARE, _LEAST_SHARE = 8, 30
_EXPONENT, _FLOOR = 0.6, 0.01  # of priorities (Schaul et al. 2016)


class ListReplay(ReplayBuffer):
    """A row is a list. A batch's `weights` undo the priorities, and hold a busy user to their share."""

    def __init__(self, config: FeedbackConfig) -> None:
        super().__init__(ReplayConfig(capacity=config.capacity, priority=config.priority), with_next=False)
        self._weights = config.tap_weight, config.visit_weight, config.dismissal_weight
        self._user_ids, self._list_ids = IdIndex(), dict[int, str]()
        self._rows: dict[str, int] = {}  # by list
        self._rows_of: dict[int, dict[int, None]] = {}  # by user, the oldest first
        self._share, self.serial = float(_LEAST_SHARE), 0  # the second counts the lists that were ever added
        self._newcomers = 0  # lists of users who are not established, which get half of the room at most

    @property
    def user_ids(self) -> list[str]:
        return list(self._user_ids.rows)

    def put(self, given: GivenList, is_established: bool) -> bool:
        """Add a list, or revise its outcomes. Return whether there was anything to learn from it."""
        columns = self._outcomes(given)
        if (row := self._rows.get(given.list_id)) is not None:
            self._write(row, columns)
            return True
        if given.inputs is None or not columns["shown"].any():
            return False
        inputs = np.zeros((LEARNED_PLACES, given.inputs.shape[1]), np.float16)
        inputs[: len(given.inputs)] = given.inputs
        facts = {"serial": self.serial, "expires_s": given.expires_s, "is_established": is_established}
        columns |= {name: np.array(value) for name, value in facts.items()}
        columns |= {"inputs": inputs, "next_inputs": 0 * inputs[0], "has_next": np.array(False)}
        if own := self._rows_of.get(self._user_ids.find(given.user_id), {}):  # a list's first place is its best
            latest = next(reversed(own))
            self._columns["next_inputs"][latest], self._columns["has_next"][latest] = inputs[0], True
        # A list takes the row of the oldest: of its user's, or of all newcomers', if they have their share already.
        if len(own) >= 2 * self._share:
            row = next(iter(own))
        elif not is_established and self._newcomers >= self._config.capacity / 2:
            row = int(np.where(self._of_newcomers(), self._columns["serial"], self.serial).argmin())
        self._release([self._added % self._config.capacity if row is None else row])
        user = self._user_ids.add(given.user_id)
        if row is None:
            row = self._added % self._config.capacity
            self.add({name: value[None] for name, value in columns.items()} | {"user": np.array([user])})
        else:
            self._write(row, columns)
            self._users[row] = user
        self._rows[given.list_id], self._list_ids[row] = row, given.list_id
        self._rows_of.setdefault(user, {})[row] = None
        self.serial, self._newcomers = self.serial + 1, self._newcomers + (not is_established)
        return True

    def tidy(self, now_s: float) -> None:
        """Drop the lists that have expired, and work out the users' shares again."""
        if self._columns:
            self._wipe(np.flatnonzero(self._held & (self._columns["expires_s"] <= now_s)))
            _, counts = np.unique(self._users[self._held & self._columns["is_established"]], return_counts=True)
            self._share = max(_LEAST_SHARE, _USER_SHARE * float(np.median(counts)) if len(counts) else 0)

    def since(self, serial: int) -> Batch:
        """Return established users' lists from that serial number on, with their users."""
        rows = np.flatnonzero(self._held & self._columns["is_established"] & (self._columns["serial"] >= serial))
        return {name: column[rows] for name, column in self._columns.items()} | {"user": self._users[rows]}

    def sample(self, num_items: int | None = None, random: np.random.Generator | None = None, **_: object) -> Batch:
        if batch := super().sample(num_items, random):
            lists = np.array([len(self._rows_of[user]) for user in self._users[batch["batch_indexes"]].tolist()])
            batch["weights"] = (self._corrections * np.minimum(1, self._share / lists)).astype(np.float32)
        return batch

    def erase(self, user_ids: Iterable[str]) -> None:
        for user in {self._user_ids.find(each) for each in user_ids} - {NONE}:
            self.forget(user)

    def _of_newcomers(self) -> NDArray[np.bool_]:
        return self._held & ~self._columns["is_established"]

    def _write(self, row: int, columns: Batch) -> None:
        for name, value in columns.items():
            self._columns[name][row] = value
        self._prioritize(row)

    def _release(self, rows: Iterable[int]) -> None:
        """Forget whose lists some rows are, and the ids of users who have no other."""
        for row in rows:
            if row in self._list_ids:
                del self._rows[self._list_ids.pop(row)], self._rows_of[user := int(self._users[row])][row]
                self._newcomers -= not self._columns["is_established"][row]
                if not self._rows_of[user]:
                    del self._rows_of[user]
                    self._user_ids.remove(user)

    def _wipe(self, rows: NDArray[np.int64]) -> None:
        self._release(rows.tolist())
        super()._wipe(rows)

    def _draw(self, usable: NDArray[np.int64], size: int, random: np.random.Generator) -> NDArray[np.int64]:
        chances = (self._priorities[usable] + _FLOOR) ** _EXPONENT
        drawn = random.choice(len(usable), size, p=chances / chances.sum())
        self._corrections = chances.mean() / chances[drawn]
        return usable[drawn]

    def _outcomes(self, given: GivenList) -> Batch:
        """An app that reports only taps is taken to have shown the whole list, or nothing would count against them."""
        outcomes = np.frombuffer(given.outcomes[:LEARNED_PLACES].ljust(LEARNED_PLACES, b"\0"), np.uint8)
        shown = outcomes > 0 if given.number_of(Outcome.SHOWN) else np.arange(LEARNED_PLACES) < len(given.places)
        reward = sum(weight * given.number_of(outcome) for weight, outcome in zip(self._weights, REWARDED, strict=True))
        return {"outcomes": outcomes, "shown": shown, "reward": np.array(reward / len(given.places))}
