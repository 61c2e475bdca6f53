"""How what is said about a place becomes its description."""

from nextstop.checkins.records import Place
from nextstop.graph.geometry import cell_centre, distance_km, point

SAID = "latitude", "category", "name", "zone", "private"  # what a check-in can say of its place


def edited(known: Place, edit: Place) -> Place:
    """Return a place's description, with the operator's word replacing what was known."""
    return _first_said(edit, known)


def completed(known: Place, said: Place, privacy_catalogued: bool) -> Place:
    """Fill a description's blanks from a check-in, which can also make it private unless the operator has ruled."""
    place = _first_said(known, said)
    return place._replace(private=True) if said.private and not privacy_catalogued else place


def blanks(place: Place) -> int:
    """Return a bit for each way in which `completed` could change a description: each of SAID, and turning private."""
    bits = (place.latitude is None) | (place.category is None) << 1 | (place.name is None) << 2
    return bits | (place.zone is None) << 3 | (place.private is None) << 4 | (not place.private) << 5


def ruling_in(edit: Place) -> Place:
    """Return what an edit decides about a place, without what it says of it."""
    return Place(edit.poi_id, private=edit.private, closed=edit.closed, suggest=edit.suggest)


def zone_key(place: Place, zone_km: float) -> str:
    if place.zone is not None:
        return f"named {place.zone}"
    return "cell {:.5f},{:.5f}".format(*cell_centre(*position(place), zone_km))


def position(place: Place) -> tuple[float, float]:
    """Return the latitude and longitude of a place that is known to have them."""
    assert place.latitude is not None
    assert place.longitude is not None
    return place.latitude, place.longitude


def km_between(a: Place, b: Place) -> float:
    return distance_km(point(*position(a)), point(*position(b)))


def _first_said(first: Place, second: Place) -> Place:
    return Place._make([a if a is not None else b for a, b in zip(first, second, strict=True)])
