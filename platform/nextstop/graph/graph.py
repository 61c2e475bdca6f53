"""The dynamic knowledge graph of users and places."""

import math
import sys
from collections.abc import Callable, Collection, Iterable

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.places.categories import kind_number
from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.records import Checkin, Place, category_key
from nextstop.graph import adjacency, counting, expiry, geometry, places, schema
from nextstop.graph.config import GraphConfig
from nextstop.graph.entities import Entity
from nextstop.graph.erasure.footprint import footprint
from nextstop.graph.id_index import IdIndex, with_row
from nextstop.graph.schema import NONE, VISIT, Arrays

NO_VISITS = np.empty(0, VISIT)


def joined(windows: Iterable[NDArray[np.void]]) -> NDArray[np.void]:
    """End to end. `np.concatenate` would compare the fields of each."""
    content = bytearray()
    for window in windows:
        content += window.tobytes()
    return np.frombuffer(content, VISIT)


class Graph:
    """Users, places, categories and zones, and the edges that the visits in users' windows make between them.

    It is deterministic: copies that are told the same things in the same order are equal, row for row.
    """

    def __init__(self, config: GraphConfig, privacy: PrivacyConfig, has_paths: bool = True) -> None:
        self.config, self.privacy, self._longest_window = config, privacy, config.window or sys.maxsize
        self.users, self.places, self.categories, self.zones = IdIndex(), IdIndex(), IdIndex(), IdIndex()
        self.windows: dict[int, NDArray[np.void]] = {}  # by user; VISIT records, oldest first
        self.descriptions: dict[int, Place] = {}  # by place
        self.position = 0  # how many check-ins have been counted
        self.arrays = Arrays(
            np.zeros(0, schema.PLACE),
            np.zeros(0, schema.CATEGORY),
            np.zeros(1, schema.CLOCK),
            adjacency.empty(),
            tuple(privacy.visitors_needed),
            has_paths,
        )
        self.on_exit: list[Callable[[Entity, int], None]] = []  # told of each row that becomes free

    @property
    def time_s(self) -> float:
        """The time of the latest check-in."""
        return float(self.arrays.clock["time_s"][0])

    def window(self, user: int) -> NDArray[np.void]:
        return self.windows.get(user, NO_VISITS)

    def description(self, poi_id: str) -> Place | None:
        return self.descriptions.get(self.places.find(poi_id))

    def places_of(self, user: int) -> list[int]:
        """Return the distinct places that a user is known to have visited, in the window or before it."""
        former = schema.ranked(self.arrays, schema.FORMER, user)["member"]
        return np.union1d(self.window(user)["place"], former).tolist()

    def checkins_of(self, user_id: str) -> list[Checkin]:
        """Return the user's window, oldest first."""
        visits = self.window(self.users.find(user_id))[["place", "time_s", "utc_offset_s"]].tolist()
        return [Checkin(user_id, self.descriptions[place], *when) for place, *when in visits]

    def is_next(self, checkin: Checkin) -> bool:
        """Return whether a check-in is new, and its user has no later one."""
        last_s = self.last_s(checkin.user_id)
        return checkin.time_s > last_s or (checkin.time_s == last_s and not self.is_duplicate(checkin))

    def is_duplicate(self, checkin: Checkin) -> bool:
        """Return whether the user's window has this very check-in."""
        window, place = self.window(self.users.find(checkin.user_id)), self.places.find(checkin.place.poi_id)
        return counting.position_for(window, place, checkin.time_s) == NONE

    def add(self, checkin: Checkin) -> bool:
        """Count a check-in, at its place by time. Return false, and change nothing, if it may be a duplicate."""
        is_latest = checkin.time_s > self.last_s(checkin.user_id)
        if not is_latest and (self.is_duplicate(checkin) or self._may_have_had(checkin)):
            return False
        self._expire(checkin)
        user, place = self.users.add(checkin.user_id), self.meet(checkin.place)
        old, visit = self.window(user), (place, float(checkin.time_s), int(checkin.utc_offset_s))
        new = np.empty(len(old) + 1, VISIT)
        if counting.admit(self.arrays, user, visit, old, new, self._longest_window, self.config.former_places):
            self.windows[user] = new if len(new) <= self._longest_window else new[1:]
        self.position += 1
        self._settle()
        return True

    def meet(self, said: Place) -> int:
        """Take what a check-in says of a place, and return its row."""
        place = self.places.add(said.poi_id)
        known = self.descriptions.get(place)
        if known is None:
            self._describe(place, said)
        elif known != said:
            completed = places.completed(known, said, self.arrays.places["privacy_catalogued"][place])
            if completed != known:
                self._describe(place, completed)
        return place

    def edit(self, edit: Place, keep: bool = False) -> None:
        """Add, correct, close or reopen a place. One without a position waits, unseen, for a check-in to give one.

        With `keep`, the place stays when its visitors are erased, unless its category is a private one.
        """
        is_new, place = edit.poi_id not in self.places, self.places.add(edit.poi_id)
        self._describe(place, places.edited(self.descriptions.get(place, edit), edit))
        record = self.arrays.places[place]
        record["catalogued"] |= keep or (is_new and edit != places.ruling_in(edit))
        record["privacy_catalogued"] |= edit.private is not None
        record["kept"] |= keep

    def erase(self, user_ids: Collection[str], private_places: Collection[str] = ()) -> int:
        """Remove users with all of their edges and their personal places. Return how many of them were known.

        `private_places` are private places of theirs, whatever this graph says of them.
        """
        personal, private = footprint(self, user_ids, private_places)
        users = [user for user in map(self.users.find, dict.fromkeys(user_ids)) if user != NONE]
        for poi_id in private:
            if not self.privacy.stated(self.descriptions[self.places.find(poi_id)]):
                self.meet(Place(poi_id, private=True))
        for user in users:
            self._remove_user(user)
        for poi_id in personal:
            self._remove_place(self.places.find(poi_id))
        self._remove_unused_names()
        return len(users)

    def apply_privacy_rule(self) -> None:
        """Judge every place anew, as a graph needs that was counted under another rule."""
        for user, window in self.windows.items():
            for place in self.places_of(user):
                if not self.arrays.places["has_regular"][place]:
                    counting.note_regular(self.arrays, user, place, window)
                    self._settle()
        for place, description in self.descriptions.items():
            self._classify(place, description)
            counting.reindex(self.arrays, place)
            self._settle()

    def last_s(self, user_id: str) -> float:
        """Return the time of a user's latest check-in, or minus infinity for a stranger."""
        window = self.window(self.users.find(user_id))
        return float(window["time_s"][-1]) if len(window) else -math.inf

    def _may_have_had(self, checkin: Checkin) -> bool:
        """Whether a check-in is late, no newer than a full window's first, and at a former place of the user's."""
        user = self.users.find(checkin.user_id)
        window = self.window(user)
        if len(window) < self._longest_window or checkin.time_s > window["time_s"][0] or self.is_next(checkin):
            return False
        return schema.count(self.arrays, schema.FORMER, user, self.places.find(checkin.place.poi_id)) > 0

    def _describe(self, place: int, description: Place) -> None:
        self.descriptions[place] = description
        category = self.categories.add(category_key(description.category)) if description.category else NONE
        self.arrays = self.arrays._replace(
            places=with_row(self.arrays.places, place), categories=with_row(self.arrays.categories, category)
        )
        record = self._withdraw(place)
        record["category"], record["zone"] = category, NONE
        self._classify(place, description)
        if description.latitude is not None:
            record["point"] = geometry.point(*places.position(description))
            record["zone"] = self.zones.add(places.zone_key(description, self.config.zone_km))
            record["open"] = not description.closed
            counting.reindex(self.arrays, place)
        self._settle()

    def _classify(self, place: int, description: Place) -> None:
        record, stated = self.arrays.places[place], self.privacy.stated(description)
        record["privacy"] = schema.UNSTATED if stated is None else schema.PRIVATE if stated else schema.PUBLIC
        record["plainly_public"] = self.privacy.is_plainly_public(description.category)
        record["kind"] = kind_number(self.privacy.kinds.of_place(description.category, description.name))
        record["suggest"] = {None: schema.UNSTATED, True: schema.YES, False: schema.NO}[description.suggest]
        record["has_hours"] = bool(description.opening_hours)

    def _settle(self) -> None:
        """Count the moves of the places that have turned public, and take back those of places that turned private."""
        self._make_room()
        while (place := counting.pop_unsettled(self.arrays)) != NONE:
            record = self.arrays.places[place]
            sign, record["shared"] = -1 if record["shared"] else 1, True
            for user in schema.ranked(self.arrays, schema.VISITED_BY, place)["member"].tolist():
                window, at = self.windows[user], 1
                while at < len(window):
                    at = counting.count_moves_at(self.arrays, window, place, sign, at)
                    self._make_room()
            record["shared"] = sign > 0

    def _withdraw(self, place: int) -> np.void:
        """Take a place out of the indexes, as must be done before its keys in them change."""
        record = self.arrays.places[place]
        record["open"] = False
        counting.reindex(self.arrays, place)
        return record

    def _expire(self, checkin: Checkin) -> None:
        if self.config.idle_days and checkin.time_s // schema.DAY_S > self.time_s // schema.DAY_S:
            for user in expiry.idle(self.windows, checkin.time_s - self.config.idle_days * schema.DAY_S):
                self._remove_user(user)
        if len(self.users) >= self.config.max_users and checkin.user_id not in self.users:
            for user in expiry.least_needed(self.windows):
                self._remove_user(user)

    def _remove_user(self, user: int) -> None:
        window = self.windows.pop(user)
        for oldest in range(len(window)):
            counting.drop_oldest(self.arrays, user, window[oldest:])
            self._make_room()
        for _ in range(len(schema.ranked(self.arrays, schema.FORMER, user))):
            counting.forget_former(self.arrays, user)
            self._make_room()
        self._settle()
        self._release(self.users, Entity.USER, user)

    def _remove_place(self, place: int) -> None:
        """It must have no visitors. What the operator ruled stays, and waits for whoever names the place next."""
        description, record = self.descriptions.pop(place), self._withdraw(place)
        is_ruled_private = bool(record["privacy_catalogued"] and description.private)
        self._settle()
        self.arrays.places[place] = np.zeros((), schema.PLACE)
        self._release(self.places, Entity.PLACE, place)
        if is_ruled_private or description.closed or description.suggest is False:
            self.edit(places.ruling_in(description)._replace(private=is_ruled_private or None))

    def _remove_unused_names(self) -> None:
        """A zone that held only someone's home would still say where that was."""
        records = self.arrays.places[list(self.descriptions)]
        visited = np.flatnonzero(self.arrays.categories["visits"])
        for category in np.setdiff1d(list(self.categories.rows.values()), np.union1d(records["category"], visited)):
            self._release(self.categories, Entity.CATEGORY, int(category))
        for zone in np.setdiff1d(list(self.zones.rows.values()), records["zone"]):
            self._release(self.zones, Entity.ZONE, int(zone))

    def _release(self, index: IdIndex, kind: Entity, row: int) -> None:
        index.remove(row)
        for listener in self.on_exit:
            listener(kind, row)

    def _make_room(self) -> None:
        if adjacency.is_crowded(self.arrays.adjacency):
            self.arrays = self.arrays._replace(adjacency=adjacency.rebuilt(self.arrays.adjacency))
