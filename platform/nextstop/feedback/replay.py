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

_USER_SHARE, _LEAST_SHARE = 8, 10  # one user has a say of up to this many times the median user's lists, or this many
_EXPONENT, _FLOOR = 0.6, 0.01  # of priorities (Schaul et al. 2016)


class ListReplay(ReplayBuffer):
    """A row is a list. A batch's `weights` undo the priorities, and hold a busy user to their share."""

    def __init__(self, config: FeedbackConfig) -> None:
        super().__init__(ReplayConfig(capacity=config.capacity, priority=config.priority), with_next=False)
        self._weights = config.tap_weight, config.visit_weight, config.dismissal_weight
        self._user_ids, self._list_ids = IdIndex(), dict[int, str]()
        self._rows: dict[str, int] = {}  # by list
        self._latest: dict[int, str] = {}  # by user
        self._share, self._lists_of = float(_LEAST_SHARE), dict[int, int]()
        self._newcomers = 0  # lists of users who are not established, which get half of the room at most

    @property
    def added(self) -> int:
        return self._added

    def put(self, given: GivenList, is_established: bool) -> bool:
        """Add a list, or revise its outcomes. Return whether there was anything to learn from it."""
        columns = self._outcomes(given)
        if (row := self._rows.get(given.list_id)) is not None:
            for name, value in columns.items():
                self._columns[name][row] = value
            self._prioritize(row)
            return True
        user = self._user_ids.add(given.user_id)
        has_room = is_established or self._newcomers < self._config.capacity / 2
        has_room &= self._lists_of.get(user, 0) < 2 * self._share
        if given.inputs is None or not (has_room and columns["shown"].any()):
            return False
        inputs = np.zeros((LEARNED_PLACES, given.inputs.shape[1]), np.float16)
        inputs[: len(given.inputs)] = given.inputs
        if (before := self._rows.get(self._latest.get(user, ""))) is not None:  # a list's first place is its best
            self._columns["next_inputs"][before], self._columns["has_next"][before] = inputs[0], True
        row = self._added % self._config.capacity
        self._rows.pop(self._list_ids.get(row, ""), None)
        self._rows[given.list_id], self._list_ids[row], self._latest[user] = row, given.list_id, given.list_id
        self._lists_of[user] = self._lists_of.get(user, 0) + 1
        self._newcomers += not is_established
        facts = {"user": user, "serial": self._added, "expires_s": given.expires_s, "is_established": is_established}
        columns |= {"inputs": inputs, "next_inputs": 0 * inputs[0], "has_next": np.array(False)}
        self.add({name: np.array([value]) for name, value in (columns | facts).items()})
        return True

    def tidy(self, now_s: float) -> None:
        """Drop the lists that have expired, and work out the users' shares again."""
        if self._columns:
            self._wipe(np.flatnonzero(self._held & (self._columns["expires_s"] <= now_s)))
            users, counts = np.unique(self._users[self._held], return_counts=True)
            self._lists_of = dict(zip(users.tolist(), counts.tolist(), strict=True))
            self._share = max(_LEAST_SHARE, _USER_SHARE * float(np.median(counts)) if len(counts) else 0)
            self._newcomers = int((self._held & ~self._columns["is_established"]).sum())

    def since(self, added: int) -> Batch:
        """Return established users' lists from that many on, with their users."""
        rows = np.flatnonzero(self._held & self._columns["is_established"] & (self._columns["serial"] >= added))
        return {name: column[rows] for name, column in self._columns.items()} | {"user": self._users[rows]}

    def sample(self, num_items: int | None = None, random: np.random.Generator | None = None, **_: object) -> Batch:
        if batch := super().sample(num_items, random):
            lists = np.array([self._lists_of.get(user, 1) for user in self._users[batch["batch_indexes"]].tolist()])
            batch["weights"] = (self._corrections * np.minimum(1, self._share / lists)).astype(np.float32)
        return batch

    def erase(self, user_ids: Iterable[str]) -> None:
        for user in {self._user_ids.find(each) for each in user_ids} - {NONE}:
            self.forget(user)
            self._user_ids.remove(user)
            self._latest.pop(user, None)
            self._lists_of.pop(user, None)

    def _wipe(self, rows: NDArray[np.int64]) -> None:
        super()._wipe(rows)
        for row in rows.tolist():
            del self._rows[self._list_ids.pop(row)]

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
