"""The dynamic knowledge graph of users and places."""

import math
import sys
from collections.abc import Callable, Collection

import numpy as np
from numpy.typing import NDArray

from nextstop.checkins.places.categories import kind_number
from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.records import Checkin, Place, category_key
from nextstop.graph import adjacency, counting, expiry, geometry, places, schema, windows
from nextstop.graph.config import GraphConfig
from nextstop.graph.entities import Entity
from nextstop.graph.erasure.footprint import footprint
from nextstop.graph.id_index import IdIndex, with_row
from nextstop.graph.schema import NONE, Arrays


class Graph:
    """Users, places, categories and zones, and the edges that the visits in users' windows make between them.

    It is deterministic: copies that are told the same things in the same order are equal, row for row.
    """

    def __init__(self, config: GraphConfig, privacy: PrivacyConfig, has_paths: bool = True) -> None:
        self.config, self.privacy = config, privacy
        self.users, self.places, self.categories, self.zones = IdIndex(), IdIndex(), IdIndex(), IdIndex()
        self.descriptions: dict[int, Place] = {}  # by place
        self.blanks = np.zeros(0, np.uint8)  # by place: what a check-in could still add to its description
        self.arrays = Arrays(
            np.zeros(0, schema.PLACE),
            np.zeros(0, schema.CATEGORY),
            np.zeros(1, schema.CLOCK),
            adjacency.empty(),
            windows.build(np.zeros(0, np.int64), np.zeros(0, windows.VISIT)),
            np.zeros(1, np.int64),
            config.window or sys.maxsize,
            config.former_places,
            tuple(privacy.visitors_needed),
            has_paths,
        )
        self.on_exit: list[Callable[[Entity, int], None]] = []  # told of each row that becomes free

    @property
    def position(self) -> int:
        """How many check-ins have been counted."""
        return self.arrays.position.item()

    @property
    def time_s(self) -> float:
        """The time of the latest check-in."""
        return float(self.arrays.clock["time_s"][0])

    def window(self, user: int) -> NDArray[np.void]:
        """Return a view of a user's visits, oldest first, which holds until the graph next changes."""
        _, start, stop, _ = self.arrays.windows.spans.item(user) if user != NONE else (0, 0, 0, 0)
        return self.arrays.windows.visits[start:stop]

    def description(self, poi_id: str) -> Place | None:
        return self.descriptions.get(self.places.find(poi_id))

    def category_keys(self, rows: NDArray[np.integer]) -> NDArray[np.object_]:
        """Return the key of each place's category, or None where it has none or the row is NONE."""
        keys = np.array([*self.categories.ids, None], object)
        return keys[np.where(rows == NONE, NONE, self.arrays.places["category"][rows])]

    def places_of(self, user: int) -> list[int]:
        """Return the distinct places that a user is known to have visited, in the window or before it."""
        return np.union1d(self.window(user)["place"], self._former_places(user)).tolist()

    def checkins_of(self, user_id: str) -> list[Checkin]:
        """Return the user's window, oldest first."""
        visits = self.window(self.users.find(user_id))[["place", "time_s", "utc_offset_s"]].tolist()
        return [Checkin(user_id, self.descriptions[place], *when) for place, *when in visits]

    def rows_of(self, checkin: Checkin) -> tuple[int, int, float]:
        """Return a check-in's user, place and time, as kernels take them."""
        return self.users.find(checkin.user_id), self.places.find(checkin.place.poi_id), float(checkin.time_s)

    def is_duplicate(self, checkin: Checkin) -> bool:
        """Return whether the user's window has this very check-in."""
        return counting.is_duplicate(self.arrays, *self.rows_of(checkin))

    def add(self, checkin: Checkin) -> bool:
        """Count a check-in, at its place by time. Return false, and change nothing, if it may be a duplicate."""
        if not counting.is_news(self.arrays, *self.rows_of(checkin)):
            return False
        self._expire(checkin)
        user, place = self.users.add(checkin.user_id), self.meet(checkin.place)
        if user >= len(self.arrays.windows.spans):
            self.arrays = self.arrays._replace(windows=windows.with_user(self.arrays.windows, user))
        counting.admit(self.arrays, user, place, float(checkin.time_s), int(checkin.utc_offset_s))
        self.tend()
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

    def remove(self, checkins: Collection[Checkin], were_counted: bool = False) -> int:
        """Take check-ins back, and return how many it had. A user, or a visitor's place, goes with its last one."""
        left = [place for checkin in checkins if (place := self._take_back(checkin, were_counted)) != NONE]
        records = self.arrays.places
        unneeded = [
            each for each in dict.fromkeys(left) if not (records[each]["visitors"] or records[each]["catalogued"])
        ]
        for place in unneeded:
            self._remove_place(place)
        if unneeded:
            self._remove_unused_names()
        return len(left)

    def apply_privacy_rule(self) -> None:
        """Judge every place anew, as a graph needs that was counted under another rule."""
        for user in sorted(self.users.rows.values()):
            for place in self.places_of(user):
                if not self.arrays.places["has_regular"][place]:
                    counting.note_regular(self.arrays, user, place, self.window(user))
                    self.tend()
        for place, description in self.descriptions.items():
            self._classify(place, description)
            counting.reindex(self.arrays, place)
            self.tend()

    def last_s(self, user_id: str) -> float:
        """Return the time of a user's latest check-in, or minus infinity for a stranger."""
        window = self.window(self.users.find(user_id))
        return float(window["time_s"][-1]) if len(window) else -math.inf

    def tend(self) -> None:
        """Make room. Count the moves of places that have turned public, and take back those that turned private."""
        if not counting.needs_tending(self.arrays):
            return
        self._make_room()
        while (place := counting.pop_unsettled(self.arrays)) != NONE:
            record = self.arrays.places[place]
            sign, record["shared"] = -1 if record["shared"] else 1, True
            for user in schema.ranked(self.arrays, schema.VISITED_BY, place)["member"].tolist():
                at = 1
                while at:
                    at = counting.count_moves_at(self.arrays, user, place, sign, at)
                    self._make_room()
            record["shared"] = sign > 0

    def _describe(self, place: int, description: Place) -> None:
        category = self.categories.add(category_key(description.category)) if description.category else NONE
        if place >= len(self.arrays.places) or category >= len(self.arrays.categories):
            self.blanks = with_row(self.blanks, place)
            self.arrays = self.arrays._replace(
                places=with_row(self.arrays.places, place), categories=with_row(self.arrays.categories, category)
            )
        self.descriptions[place], self.blanks[place] = description, places.blanks(description)
        record = self._withdraw(place)
        record["category"], record["zone"] = category, NONE
        self._classify(place, description)
        if description.latitude is not None:
            record["point"] = geometry.point(*places.position(description))
            record["zone"] = self.zones.add(places.zone_key(description, self.config.zone_km))
            record["open"] = not description.closed
            counting.reindex(self.arrays, place)
        self.tend()

    def _classify(self, place: int, description: Place) -> None:
        record, stated = self.arrays.places[place], self.privacy.stated(description)
        record["privacy"] = schema.UNSTATED if stated is None else schema.PRIVATE if stated else schema.PUBLIC
        record["plainly_public"] = self.privacy.is_plainly_public(description.category)
        record["kind"] = kind_number(self.privacy.kinds.of_place(description.category, description.name))
        record["suggest"] = {None: schema.UNSTATED, True: schema.YES, False: schema.NO}[description.suggest]
        record["has_hours"] = bool(description.opening_hours)

    def _withdraw(self, place: int) -> np.void:
        """Take a place out of the indexes, as must be done before its keys in them change."""
        record = self.arrays.places[place]
        record["open"] = False
        counting.reindex(self.arrays, place)
        return record

    def _expire(self, checkin: Checkin) -> None:
        if self.config.idle_days and checkin.time_s // schema.DAY_S > self.time_s // schema.DAY_S:
            for user in expiry.idle(self.arrays.windows, checkin.time_s - self.config.idle_days * schema.DAY_S):
                self._remove_user(user)
        if len(self.users) >= self.config.max_users and checkin.user_id not in self.users:
            for user in expiry.least_needed(self.arrays.windows):
                self._remove_user(user)

    def _take_back(self, checkin: Checkin, was_counted: bool) -> int:
        """Return the row of the check-in's place, or NONE if the graph does not have the check-in."""
        user, place, time_s = self.rows_of(checkin)
        window = self.window(user)
        if len(found := np.flatnonzero((window["place"] == place) & (window["time_s"] == time_s))):
            counting.take_back(self.arrays, user, int(found[0]))
        elif was_counted and len(window) and time_s <= window["time_s"][0] and place in self._former_places(user):
            counting.forget_visits(self.arrays, user, place, 1)
        else:
            return NONE
        self.tend()
        if not len(self.window(user)):
            self._remove_user(user)
        return place

    def _former_places(self, user: int) -> NDArray[np.int32]:
        return schema.ranked(self.arrays, schema.FORMER, user)["member"]

    def _remove_user(self, user: int) -> None:
        for _ in range(len(self.window(user))):
            counting.drop_oldest(self.arrays, user)
            self._make_room()
        for _ in range(len(self._former_places(user))):
            counting.forget_former(self.arrays, user)
            self._make_room()
        self.tend()
        self._release(self.users, Entity.USER, user)

    def _remove_place(self, place: int) -> None:
        """It must have no visitors. What the operator ruled stays, and waits for whoever names the place next."""
        description, record = self.descriptions.pop(place), self._withdraw(place)
        is_ruled_private = bool(record["privacy_catalogued"] and description.private)
        self.tend()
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
        if windows.is_crowded(self.arrays.windows):
            self.arrays = self.arrays._replace(windows=windows.rebuilt(self.arrays.windows))
