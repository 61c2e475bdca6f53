"""From what a request says to check-ins and edits that the store can hold."""

from collections.abc import Mapping, Sequence
from typing import Any

from nextstop.checkins.records import Checkin, Place
from nextstop.checkins.rules import quoted
from nextstop.checkins.single import make_checkin, make_id, make_place
from nextstop.errors import NextstopError
from nextstop.graph import places
from nextstop.graph.graph import Graph
from nextstop_serve.refusal import Refusal


def checkins_from(rows: Sequence[Mapping[str, Any]], graph: Graph) -> list[Checkin]:
    """Each comes with all that is known of its place, so that it means the same under any run, and on its own."""
    checkins: list[Checkin] = []
    met: dict[str, Place] = {}
    for index, row in enumerate(rows):
        try:
            poi_id = make_id("poi_id", row["poi_id"])
            known = met.get(poi_id) or graph.description(poi_id) or Place(poi_id)
            position = {} if "latitude" in row or "longitude" in row else known._asdict()
            checkin = make_checkin(
                **{"latitude": position.get("latitude"), "longitude": position.get("longitude"), **row}
            )
        except NextstopError as error:
            raise Refusal(422, str(error), row=index) from None
        met[poi_id] = places.completed(known, checkin.place, privacy_catalogued=False)._replace(closed=None)
        checkins.append(checkin._replace(place=met[poi_id], time_s=round(checkin.time_s * 1e6) / 1e6))
    return checkins


def edit_from(poi_id: str, columns: Mapping[str, Any], graph: Graph) -> Place:
    try:
        edit = make_place(poi_id, **columns)
    except NextstopError as error:
        raise Refusal(422, str(error)) from None
    if edit.latitude is None and graph.description(edit.poi_id) is None:
        raise Refusal(404, f"There is no place {quoted(poi_id)}. To add it, give its latitude and longitude.")
    return edit
