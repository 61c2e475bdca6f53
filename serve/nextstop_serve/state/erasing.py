"""Erasing users from the live state, which may know places of theirs that the graph has forgotten."""

from collections.abc import Collection

from nextstop.checkins.records import Place
from nextstop.graph.erasure.footprint import footprint
from nextstop.graph.erasure.tombstones import Tombstone, tombstones_for
from nextstop.graph.events import Erasure
from nextstop.graph.graph import Graph
from nextstop.graph.places import ruling_in
from nextstop_serve.state.store import Store


def erase_from_store(store: Store, graph: Graph, user_ids: Collection[str]) -> tuple[Erasure, list[Tombstone]]:
    """Delete users and their personal places from the store. Return the event for the graph, and the tombstones.

    A place that the graph lacks and that nobody has a check-in at goes too, whichever erasure it was left by.
    """
    (personal, private), in_use = footprint(graph, user_ids), store.visited_by_others(user_ids)
    gone = [poi_id for poi_id in personal if poi_id not in in_use]
    for said in (*store.places(), *store.edits()):
        if said.poi_id not in in_use and said != ruling_in(said) and _has_lost(graph, said):
            gone.append(said.poi_id)
            private += [said.poi_id] * bool(graph.privacy.stated(said))
    erasure = Erasure(tuple(user_ids), tuple(private))
    stones = tombstones_for(graph, erasure, store.salt)
    if gone and not stones:  # a row of `erasures` is what has the file scrubbed
        stones = [Tombstone(store.salt, b"", 0.0)]
    if stones:
        store.erase(user_ids, stones, gone, private)
    return erasure, stones


def _has_lost(graph: Graph, said: Place) -> bool:
    known = graph.description(said.poi_id)
    return known is None or known == ruling_in(known) or (known.latitude is None and said.latitude is not None)
