"""What an app can read of places: the categories, and one place with whether it is offered."""

from typing_extensions import TypedDict  # the one that pydantic can describe, before Python 3.12

from nextstop.checkins.records import category_key
from nextstop.checkins.validation.rules import quoted
from nextstop.checkins.validation.values import make_id
from nextstop.errors import NotFoundError
from nextstop.graph import schema
from nextstop.graph.graph import Graph
from nextstop.graph.schema import NONE


class Category(TypedDict):
    name: str
    places: int  # that are public and not closed


class Categories(TypedDict):
    categories: list[Category]


class PlaceStatus(TypedDict):
    poi_id: str
    latitude: float | None
    longitude: float | None
    category: str | None
    name: str | None
    zone: str | None
    private: bool | None
    closed: bool | None
    opening_hours: str | None
    suggest: bool | None
    offered: bool  # to people who have not been there
    why: str | None  # if it is not


def categories(graph: Graph) -> Categories:
    """Return the categories that have a public place, the largest first."""
    lists = (schema.ranked(graph.arrays, schema.IN_CATEGORY, row) for row in graph.categories.rows.values())
    found = [(-len(each), str(graph.descriptions[int(each["member"][0])].category)) for each in lists if len(each)]
    return {"categories": [{"name": name, "places": -count} for count, name in sorted(found)]}


def category_row(graph: Graph, name: str) -> int:
    return graph.categories.find(category_key(name))


def place_row(graph: Graph, poi_id: str | int) -> int:
    """Return a place's row, or raise `NotFoundError`."""
    if (row := graph.places.find(make_id("poi_id", poi_id))) == NONE:
        raise NotFoundError(f"There is no place {quoted(poi_id)}.")
    return row


def place_status(graph: Graph, poi_id: str | int) -> PlaceStatus:
    """Return a place's columns, whether it is offered to strangers, and if not then why."""
    why = _why_not_offered(graph, row := place_row(graph, poi_id))
    return PlaceStatus(**graph.descriptions[row]._asdict(), offered=why is None, why=why)  # type: ignore[typeddict-item]


def _why_not_offered(graph: Graph, row: int) -> str | None:
    place, record = graph.descriptions[row], graph.arrays.places[row]
    if place.closed:
        return "It is closed. Set `closed` to false to open it again."
    if place.latitude is None:
        return "It has no position. Give its latitude and longitude."
    if not schema.is_private(graph.arrays, row):
        return None
    if record["privacy"] == schema.PRIVATE:
        cause = "It is private" if place.private else "Its category makes it private"
    else:
        needed = graph.privacy.visitors_needed[0 if record["plainly_public"] else 1 + record["has_regular"]]
        cause = f"It has {record['visitors']} of the {needed} visitors that it needs to be public"
    return f"{cause}, so only its own visitors get it. If anyone may go there, set `private` to false."
