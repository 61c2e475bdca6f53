"""How often places and categories were shown, tapped and dismissed: for each user, and over all of them."""

import heapq
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.records import Checkin
from nextstop.feedback.config import FeedbackConfig
from nextstop.feedback.lists import GivenList, Outcome
from nextstop.graph.erasure.tombstones import Tombstones

OutcomeCounts = tuple[int, int, int]  # shown, tapped, dismissed
NOTHING: OutcomeCounts = 0, 0, 0
PERSON = 1000  # one user's whole say in a count over users, which is in whole numbers so that it can be taken back
EVERYTHING = None  # the key of the counts over all categories
WINDOW, WITH_DISMISSALS = 100, 1000  # how many of a user's latest lists count: those without a dismissal, and with
_FULL_SAY = 5  # places of a category that a user must have been shown


class OutcomeCounter(dict[str | None, OutcomeCounts]):
    """Counts by key, with no entry for a key that has none."""

    def add(self, key: str | None, new: OutcomeCounts, old: OutcomeCounts) -> tuple[OutcomeCounts, OutcomeCounts]:
        """Put `new` in the place of `old`, and return the key's counts after that and before."""
        before = self.get(key, NOTHING)
        after = self[key] = before[0] + new[0] - old[0], before[1] + new[1] - old[1], before[2] + new[2] - old[2]
        if after == NOTHING:
            del self[key]
        return after, before

    def of(self, keys: Sequence[str | None]) -> NDArray[np.float32]:
        """Return (3, keys)."""
        counts = itertools.chain.from_iterable(map(self.get, keys, itertools.repeat(NOTHING)))
        return np.fromiter(counts, np.float32, 3 * len(keys)).reshape(-1, 3).T


@dataclass
class UserEngagement:
    lists: dict[str, GivenList] = field(default_factory=dict)
    places: OutcomeCounter = field(default_factory=OutcomeCounter)
    categories: OutcomeCounter = field(default_factory=OutcomeCounter)
    last_shown_s: dict[str, float] = field(default_factory=dict)  # by place


class Engagement:
    """The sum of users' latest lists with feedback. In `places` and `categories` each user has one say at most."""

    def __init__(self, config: FeedbackConfig, lists: Iterable[GivenList] = ()) -> None:
        self.users, self.places, self.categories = dict[str, UserEngagement](), OutcomeCounter(), OutcomeCounter()
        self._config = config
        self._expiries: list[tuple[float, str]] = []  # a heap, of lists that may have gone already
        self._owners: dict[str, str] = {}  # by list
        for each in lists:
            self.add(each)

    def __iter__(self) -> Iterator[GivenList]:
        return (each for user in list(self.users.values()) for each in list(user.lists.values()))

    def __len__(self) -> int:
        return len(self._owners)

    def add(self, given: GivenList) -> None:
        """Count a list's outcomes. Those that are known already count once."""
        user = self.users.setdefault(given.user_id, UserEngagement())
        if known := user.lists.get(given.list_id):
            given = known._replace(outcomes=bytes(a | b for a, b in zip(known.outcomes, given.outcomes, strict=True)))
        else:
            self._owners[given.list_id] = given.user_id
            heapq.heappush(self._expiries, (given.expires_s, given.list_id))
        user.lists[given.list_id] = given._replace(inputs=None)
        self._count(user, given, given.outcomes, known.outcomes if known else bytes(len(given.places)))
        if len(user.lists) > WINDOW and not known:
            self._trim(user)

    def earned(self, checkins: Iterable[Checkin]) -> list[tuple[GivenList, GivenList]]:
        """Return the lists that these check-ins give a further visit, each as it is and as it would be."""
        earned: dict[str, GivenList] = {}
        for checkin in checkins:
            if (user := self.users.get(checkin.user_id)) and checkin.place.poi_id in user.places:
                for given in (earned.get(list_id, each) for list_id, each in user.lists.items()):
                    if checkin.place.poi_id in given.places:
                        credited = given.with_visits([checkin], self._config)
                        earned |= {given.list_id: credited} if credited.outcomes != given.outcomes else {}
        return [(self.users[each.user_id].lists[list_id], each) for list_id, each in earned.items()]

    def find(self, list_id: str) -> GivenList | None:
        return self.users[self._owners[list_id]].lists[list_id] if list_id in self._owners else None

    def dismissed(self, user_id: str) -> list[str]:
        places = self.users[user_id].places.items() if user_id in self.users else ()
        return [poi_id for poi_id, counts in places if poi_id and counts[2]]

    def remove(self, lists: Iterable[GivenList]) -> None:
        for given in list(lists):
            user = self.users[self._owners.pop(given.list_id)]
            self._count(user, given, bytes(len(given.places)), user.lists.pop(given.list_id).outcomes)
            if not user.lists:
                del self.users[given.user_id]
        if len(self._expiries) > 2 * len(self._owners):
            self._expiries = sorted(each for each in self._expiries if each[1] in self._owners)

    def erase(self, user_ids: Iterable[str]) -> None:
        self.remove(each for user in {*user_ids} & self.users.keys() for each in self.users[user].lists.values())

    def bury(self, tombstones: Tombstones) -> None:
        """Remove what users did before they were erased. One who never checked in is in no graph to be found."""
        for user_id, user in list(self.users.items()):
            until_s = tombstones.until_s(user_id)
            self.remove(each for each in user.lists.values() if each.given_s <= until_s)

    def expire(self, now_s: float) -> None:
        while self._expiries and self._expiries[0][0] <= now_s:
            self.remove(filter(None, [self.find(heapq.heappop(self._expiries)[1])]))

    def _count(self, user: UserEngagement, given: GivenList, outcomes: bytes, before: bytes) -> None:
        for poi_id, category, new, old in zip(given.places, given.categories, outcomes, before, strict=True):
            if new != old:
                change = _COUNTS[new], _COUNTS[old]
                self.places.add(poi_id, *map(_ever, user.places.add(poi_id, *change)))
                _note_time(user, given, poi_id, is_shown=new > 0)
                for key in category, EVERYTHING:
                    self.categories.add(key, *map(_share, user.categories.add(key, *change)))

    def _trim(self, user: UserEngagement) -> None:
        """Browsing must not bring back a dismissed place, so lists with a dismissal have a window of their own."""
        plain = [each for each in user.lists.values() if max(each.outcomes.translate(_IS_DISMISSED)) == 0]
        self.remove(plain[:-WINDOW])
        if len(user.lists) > WINDOW + WITH_DISMISSALS:
            self.remove([next(iter(user.lists.values()))])


_COUNTS = [(int(bits > 0), int(bits & Outcome.TAPPED > 0), int(bits & Outcome.DISMISSED > 0)) for bits in range(16)]
_IS_DISMISSED = bytes(bits & Outcome.DISMISSED for bits in range(256))


def _note_time(user: UserEngagement, given: GivenList, poi_id: str, is_shown: bool) -> None:
    last_s = user.last_shown_s
    if is_shown:
        last_s[poi_id] = max(given.at_s, last_s.get(poi_id, given.at_s))
    elif poi_id not in user.places:
        del last_s[poi_id]
    elif last_s[poi_id] == given.at_s:
        others = (each for each in user.lists.values() if poi_id in each.places)
        last_s[poi_id] = max(each.at_s for each in others if each.outcomes[each.places.index(poi_id)])


def _ever(counts: OutcomeCounts) -> OutcomeCounts:
    return PERSON * (counts[0] > 0), PERSON * (counts[1] > 0), PERSON * (counts[2] > 0)


def _share(counts: OutcomeCounts) -> OutcomeCounts:
    shown = max(counts[0], _FULL_SAY)
    return PERSON * counts[0] // shown, PERSON * counts[1] // shown, PERSON * counts[2] // shown
