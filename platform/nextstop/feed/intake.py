"""From what a caller says, one at a time, to events for a graph."""

from typing import Any

from nextstop.checkins.records import Checkin, Place
from nextstop.checkins.rules import quoted
from nextstop.checkins.single import make_checkin, make_id, make_place
from nextstop.errors import NextstopError
from nextstop.graph import places
from nextstop.graph.graph import Graph


class UnknownPlaceError(NextstopError):
    pass


class Intake:
    """Validates a batch of check-ins. A place known to the graph, or from earlier in the batch, needs no position."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._met: dict[str, Place] = {}

    def checkin(self, user_id: str | int, poi_id: str | int, timestamp: Any, **columns: Any) -> Checkin:
        """It comes with all that is known of its place, so that it means the same to a graph that lacks the place."""
        poi_id = make_id("poi_id", poi_id)
        known = self._met.get(poi_id) or self._graph.description(poi_id) or Place(poi_id)
        if columns.get("latitude") is None and columns.get("longitude") is None:
            columns |= {"latitude": known.latitude, "longitude": known.longitude}
        checkin = make_checkin(user_id, poi_id, timestamp, **columns)
        said = checkin.place
        if said.private is False and self._graph.privacy.stated(known):
            said = said._replace(private=None)  # one guest's app must not publish a home
        # That a place is public is not passed on: a later run may know better.
        inherited = known._replace(private=known.private or None, closed=None)
        self._met[poi_id] = places.completed(inherited, said, privacy_catalogued=False)
        return checkin._replace(place=self._met[poi_id], time_s=round(checkin.time_s * 1e6) / 1e6)

    def edit(self, poi_id: str | int, **columns: Any) -> Place:
        edit = make_place(poi_id, **columns)
        if edit.latitude is None and self._graph.description(edit.poi_id) is None:
            raise UnknownPlaceError(f"There is no place {quoted(poi_id)}. To add it, give its latitude and longitude.")
        return edit
