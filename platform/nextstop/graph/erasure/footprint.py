"""What becomes of places when their visitors are erased."""

from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nextstop.graph import schema
from nextstop.graph.schema import NONE

if TYPE_CHECKING:
    from nextstop.graph.graph import Graph


class Footprint(NamedTuple):
    personal: list[str]  # the places that go with the users
    private: list[str]  # those, personal or not, that must stay private although the reason goes with the users


def may_be_their_home(graph: "Graph", user: int, place: int) -> bool:
    """Return whether a user is a regular at a place that nothing vouches for."""
    record = graph.arrays.places[place]
    is_vouched_for = record["shared"] or record["plainly_public"] or record["kept"]
    return not is_vouched_for and schema.is_regular(graph.arrays, user, place, graph.window(user))


def footprint(graph: "Graph", user_ids: Collection[str], private_places: Collection[str] = ()) -> Footprint:
    """Work out what erasing some users would do to places, without changing the graph.

    A place is personal if it is not public and has no other visitors. That includes the places that expired users
    left behind, as those may be the same people. `private_places` count as private places of these users.
    """
    records = graph.arrays.places
    their_visitors, private = np.zeros(len(records), np.int32), np.zeros(len(records), bool)
    for user in set(map(graph.users.find, user_ids)) - {NONE}:
        their_visitors[places := graph.places_of(user)] += 1
        for place in places:
            private[place] |= may_be_their_home(graph, user, place)
    private[[place for place in map(graph.places.find, private_places) if place != NONE]] = True
    private &= ~((records["privacy"] == schema.PUBLIC) & records["privacy_catalogued"])
    abandoned = (records["visitors"] == 0) & ~records["catalogued"]
    theirs = records["point"].any(axis=1) & (private | abandoned | (their_visitors > 0))
    private = theirs & (private | (records["privacy"] == schema.PRIVATE))
    # A catalogue's place that is private only for want of visitors says nothing about anyone.
    unlisted = (records["privacy"] == schema.UNSTATED) & ~records["catalogued"] & (graph.privacy.min_visitors > 0)
    personal = theirs & (private | unlisted) & (records["visitors"] == their_visitors)
    for place in np.flatnonzero(personal & records["kept"]).tolist():
        personal[place] = bool(graph.privacy.stated(graph.descriptions[place]._replace(private=None)))

    def ids(chosen: np.ndarray) -> list[str]:
        return [graph.descriptions[place].poi_id for place in np.flatnonzero(chosen).tolist()]

    return Footprint(ids(personal), ids(private))
