"""Taking check-ins out of the live state, because they are wrong or old. Call all of it under the lock of writes."""

import asyncio
import math
import operator
import time
from collections.abc import Sequence

from nextstop.checkins.records import Checkin, Place
from nextstop.graph.erasure.footprint import may_be_their_home
from nextstop.graph.erasure.removals import RemovedCheckin
from nextstop.graph.events import Removal
from nextstop.graph.schema import DAY_S, HOUR_S, NONE, UNSTATED
from nextstop_serve.online.arm import Arm
from nextstop_serve.state.store import Store

_PAUSE_S = 10.0  # at least, between two expiries


async def take_back(store: Store, arms: Sequence[Arm], checkins: Sequence[Checkin]) -> int:
    """Remove check-ins, and return how many were known. The others are noted too: another run may have them."""
    checkins = [
        each for each in dict.fromkeys(checkins) if each.time_s > arms[0].model.tombstones.until_s(each.user_id)
    ]
    in_graph = [any(arm.model.graph.is_duplicate(each) for arm in arms) for each in checkins]
    await _keep_homes_private(store, arms, checkins)
    stored = await asyncio.to_thread(store.remove, [RemovedCheckin.of(each, store.salt) for each in checkins])
    for arm in arms:
        for is_stored in sorted(set(stored)):
            arm.publish(
                Removal(tuple(each for each, was in zip(checkins, stored, strict=True) if was == is_stored), is_stored)
            )
        if any(map(operator.gt, stored, in_graph)):  # one from before its user's window, which a replay cannot find
            await asyncio.to_thread(arm.write_snapshot, replace_erased=True)
    await _drop_lost_places(store, arms, checkins)
    return sum(map(max, in_graph, stored))


class Retention:
    """Keeps live check-ins for so many days. An expiry rewrites the state, so it waits until one is an hour over."""

    def __init__(self, store: Store, days: float | None) -> None:
        self._store, self._days, self._not_before_s = store, days, 0.0
        self._oldest_s = store.oldest_s() - HOUR_S if days else math.inf  # at a start, nothing waits

    @property
    def limit_s(self) -> float:
        """The time before which nothing is kept."""
        return time.time() - self._days * DAY_S if self._days else 0.0

    @property
    def is_due(self) -> bool:
        return self._oldest_s < self.limit_s - HOUR_S and time.monotonic() > self._not_before_s

    def note(self, checkins: Sequence[Checkin]) -> None:
        if self._days:
            self._oldest_s = min([self._oldest_s, *(each.time_s for each in checkins)])

    async def expire(self, arms: Sequence[Arm]) -> None:
        """The database goes last, so that an expiry which is cut off is carried out again."""
        store, limit_s, self._not_before_s = self._store, self.limit_s, time.monotonic() + _PAUSE_S
        old = await asyncio.to_thread(store.checkins_before, limit_s)
        await _keep_homes_private(store, arms, old)
        for arm in arms:
            await arm.erase([Removal(tuple(old), were_counted=True)], ())
        await asyncio.to_thread(store.expire, limit_s)
        await _drop_lost_places(store, arms, old)
        await asyncio.to_thread(store.scrub)
        self._oldest_s = await asyncio.to_thread(store.oldest_s)


async def _keep_homes_private(store: Store, arms: Sequence[Arm], checkins: Sequence[Checkin]) -> None:
    """A graph that is built without these check-ins would not know that the places have had a regular."""
    graph = arms[0].model.graph
    pairs = {graph.rows_of(each)[:2] for each in checkins}
    homes = {place for user, place in pairs if NONE not in (user, place) and may_be_their_home(graph, user, place)}
    records = graph.arrays.places
    at_risk = sorted(each for each in homes if records[each]["privacy"] == UNSTATED and records[each]["visitors"] > 1)
    if rulings := [Place(graph.descriptions[place].poi_id, private=True) for place in at_risk]:
        await asyncio.to_thread(store.add_edits, rulings)
        for arm in arms:
            arm.publish(*rulings)


async def _drop_lost_places(store: Store, arms: Sequence[Arm], checkins: Sequence[Checkin]) -> None:
    places = {each.place.poi_id: arms[0].model.graph.description(each.place.poi_id) for each in checkins}
    if lost := [poi_id for poi_id, known in places.items() if known is None or known.latitude is None]:
        await asyncio.to_thread(store.drop_places, lost)
