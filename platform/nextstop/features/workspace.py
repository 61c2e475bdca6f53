"""The memory that observing works in. Kernels allocate nothing, so each thread keeps one between its queries."""

import threading
from typing import NamedTuple

import numpy as np

from nextstop.candidates.filters import NO_FILTERS
from nextstop.candidates.top_k import SPAN, TopK
from nextstop.discovery.atlas import Atlas
from nextstop.discovery.signals import Profile, room_for_profile
from nextstop.features.discovery import Blending
from nextstop.features.graph import PathRoom
from nextstop.features.user import Habits, room_for_habits
from nextstop.graph.geometry import MOST_CUBES
from nextstop.graph.schema import Arrays

_kept = threading.local()


class Workspace(NamedTuple):
    """Whatever is indexed by place is blank between two queries."""

    habits: Habits
    profile: Profile
    top_k: TopK
    paths: PathRoom
    blending: Blending


def workspace_for(graph: Arrays, atlas: Atlas, candidates: int, checkins: int = 0) -> Workspace:
    """Return room for queries with that many candidates, while that many more check-ins are counted."""
    _, longest = graph.windows.usage.item()
    visits, places = min(longest + checkins, graph.longest_window), len(graph.places)
    shapes = atlas.related.shape[1], atlas.factors.shape[1], atlas.hidden.shape[1]
    known_shapes, (most_visits, most_places, most_candidates) = getattr(_kept, "sizes", (None, (0, 0, 0)))
    if shapes != known_shapes or visits > most_visits or places > most_places or candidates > most_candidates:
        sizes = max(2 * visits, most_visits), max(places, most_places), max(candidates, most_candidates)
        _kept.sizes, _kept.workspace = (shapes, sizes), _new(atlas, *sizes)
    return _kept.workspace


def _new(atlas: Atlas, visits: int, places: int, candidates: int) -> Workspace:
    cubes, is_taken = np.empty(MOST_CUBES, np.int64), np.zeros(places, bool)
    top_k = TopK(np.empty(0, np.int32), np.empty(candidates), np.zeros(1, SPAN), cubes, is_taken, NO_FILTERS)
    habits, profile = room_for_habits(visits, places), room_for_profile(atlas, places)
    return Workspace(
        habits, profile, top_k, PathRoom.of(visits, places, candidates), Blending.room_for(atlas, candidates)
    )
