"""From what a caller says, one at a time, to events for a graph."""

import math
from typing import Any

from nextstop.checkins.places.privacy import FAR_KM
from nextstop.checkins.records import DESCRIBING, Checkin, Place, microseconds
from nextstop.checkins.times.local_time import parse_moment
from nextstop.checkins.validation.rules import Cause, quoted
from nextstop.checkins.validation.values import checkin_at, make_checkin, make_id, make_place, make_position
from nextstop.errors import NextstopError, NotFoundError
from nextstop.graph import places, schema
from nextstop.graph.erasure.tombstones import Tombstones
from nextstop.graph.events import NewPlace
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE

ESTABLISHED_VISITORS = 3  # from this many on, a place is no longer its visitors' to describe
_NOTHING_RULED = Place("")[DESCRIBING:]


class Intake:
    """Validates a batch of check-ins. A place known to the graph, or from earlier in the batch, needs no position."""

    def __init__(self, graph: Graph, tombstones: Tombstones) -> None:
        self._graph, self._tombstones = graph, tombstones
        self._met: dict[str, Place] = {}
        self._first_visitors: dict[str, str] = {}  # in this batch, by place

    def checkin(self, user_id: str | int, poi_id: str | int, timestamp: Any, **columns: Any) -> Checkin | None:
        """Return the check-in, or None if it is dated before its user's erasure.

        It comes with all that is known of its place, so that it means the same to a graph that lacks the place.
        """
        user_id, poi_id = make_id("user_id", user_id), make_id("poi_id", poi_id)
        known = self._met.get(poi_id) or self._graph.description(poi_id) or Place(poi_id)
        if (erased_s := self._tombstones.until_s(user_id)) > -math.inf:  # first, as the place may have gone with them
            latitude, longitude = make_position(columns.get("latitude"), columns.get("longitude"))
            position = (known.latitude, known.longitude) if latitude is None else (latitude, longitude)
            if round(parse_moment(timestamp, *position)[0], 6) <= erased_s:
                return None
        self._first_visitors.setdefault(poi_id, user_id)
        place = _passed_on(known)
        if place.latitude is not None and _repeats(columns, place):  # as most do, and what is known has been checked
            checkin = checkin_at(user_id, place, timestamp)
        else:
            if columns.get("latitude") is None and columns.get("longitude") is None:
                columns |= {"latitude": known.latitude, "longitude": known.longitude}
            checkin = make_checkin(user_id, poi_id, timestamp, **columns)
            says_more = any(said not in (None, was) for said, was in zip(checkin.place, place, strict=True))
            if says_more and not self._graph.is_duplicate(checkin):  # a retry is never refused, and changes nothing
                place = places.completed(place, self._admitted(checkin, known), privacy_catalogued=False)
            checkin = checkin._replace(place=place)
        self._met[poi_id] = place
        return checkin

    def edit(self, poi_id: str | int, **columns: Any) -> Place | NewPlace:
        """Return the operator's correction of a place, or their addition of one."""
        edit = make_place(poi_id, **columns)
        known = self._met.get(edit.poi_id) or self._graph.description(edit.poi_id)
        if edit.latitude is None and known is None:
            raise NotFoundError(f"There is no place {quoted(poi_id)}. To add it, give its latitude and longitude.")
        self._met[edit.poi_id] = places.edited(known or edit, edit)
        return NewPlace(edit) if edit.latitude is not None and (known is None or known.latitude is None) else edit

    def named(self, user_id: str | int, poi_id: str | int, timestamp: Any, **columns: Any) -> Checkin:
        """Return the check-in that a caller names, which need not be known. A time with no zone is its place's."""
        user_id, said = make_id("user_id", user_id), make_place(poi_id, **columns)
        place = said if said.latitude is not None else self._graph.description(said.poi_id) or said
        time_s, utc_offset_s = parse_moment(timestamp, place.latitude, place.longitude)
        return Checkin(user_id, Place(said.poi_id), microseconds(time_s) / 1e6, utc_offset_s)

    def _admitted(self, checkin: Checkin, known: Place) -> Place:
        """The part of what a check-in says of its place that is its user's to say."""
        graph, said = self._graph, checkin.place
        row, says_private = graph.places.find(said.poi_id), bool(graph.privacy.stated(said))
        record = graph.arrays.places[row] if row != NONE else None
        is_public = known.private is False if record is None else bool(record["shared"])
        if known.latitude is not None and (says_private or not is_public) and places.km_between(said, known) > FAR_KM:
            cause = Cause.FAR_FROM_PLACE
            raise NextstopError(f"poi_id is {quoted(said.poi_id)}: {cause.reason}. {cause.remedy}")
        visitors = 0 if record is None else int(record["visitors"])
        is_ruled_public = record is not None and is_public and bool(record["privacy_catalogued"])
        if visitors >= ESTABLISHED_VISITORS or is_ruled_public:
            if is_public and said.private:
                raise NextstopError(
                    f"The place {quoted(said.poi_id)} is public, and a check-in cannot make it private. "
                    "To do that, use PUT /v1/places/{poi_id}, or `update_place` in Python."
                )
            private = True if says_private and not is_public else None
            return Place(said.poi_id, said.latitude, said.longitude, private=private)
        others = visitors - schema.has_visited(graph.arrays, graph.users.find(checkin.user_id), row) if visitors else 0
        is_shared = others or self._first_visitors[said.poi_id] != checkin.user_id
        if said.private is False and (is_shared or graph.privacy.stated(known)):
            return said._replace(private=None)  # one guest's app must not publish a home
        return said


def _passed_on(known: Place) -> Place:
    """What a check-in carries of its place. That a place is public is not passed on: a later run may know better."""
    if known[DESCRIBING:] == _NOTHING_RULED:
        return known
    return Place._make(known[:DESCRIBING] + _NOTHING_RULED)._replace(private=known.private or None)


def _repeats(columns: dict[str, Any], place: Place) -> bool:
    """Whether the columns say nothing but what a description does, and no half of a position."""
    for name, said in columns.items():
        if said is not None and (type(said) is not type(known := getattr(place, name)) or said != known):
            return False
    return (columns.get("latitude") is None) == (columns.get("longitude") is None)
