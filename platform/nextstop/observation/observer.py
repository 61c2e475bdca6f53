"""From queries to observations."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.typing import NDArray

from nextstop.graph.geometry import MOST_CUBES, Point
from nextstop.graph.graph import Graph
from nextstop.graph.layout import NONE
from nextstop.observation import embedded, facts, printed, sources
from nextstop.observation.config import CandidatesConfig, Inputs
from nextstop.observation.embedded import Embedded
from nextstop.observation.facts import Asker, Facts
from nextstop.observation.observations import Observations, Widths
from nextstop.observation.query import Query
from nextstop.observation.shortlist import SPAN, Shortlist
from nextstop.observation.world import World

Sight = Facts | Embedded

_PLACES_STEP = 256  # where every place is a candidate, observations widen by this many at a time


def widths(inputs: Inputs, dimensions: int) -> Widths:
    return facts.WIDTHS if inputs == "paths" else embedded.widths(inputs, dimensions)


def query_at(graph: Graph, user_id: str, time_s: float, utc_offset_s: int) -> Query:
    """A query without filters, from the place of the user's last check-in."""
    user = graph.users.find(user_id)
    origin = (0.0, 0.0, 0.0) if user == NONE else graph.arrays.places["point"][graph.window(user)["place"][-1]].tolist()
    return Query(user, float(time_s), float(time_s + utc_offset_s), user != NONE, cast(Point, tuple(origin)))


def look(world: World, query: Query, config: CandidatesConfig, inputs: Inputs = "paths", at_least: int = 0) -> Sight:
    """Choose a query's candidates, and read what the policy is to know of it and of them."""
    asker = facts.asker_of(world, query)
    candidates = _candidates(world.graph, asker, query, config, at_least)
    if inputs == "paths":
        return facts.read(world, query, asker, candidates)
    return embedded.read(world, query, inputs, candidates, config.choice == "all")


def observations_of(batch: Sequence[Sight]) -> Observations:
    if isinstance(batch[0], Facts):
        return facts.observations_of(cast(list[Facts], batch))
    return embedded.observations_of(cast(list[Embedded], batch))


def _candidates(graph: Graph, asker: Asker, query: Query, config: CandidatesConfig, at_least: int) -> NDArray[np.int32]:
    if config.choice == "all":
        candidates = np.empty((len(graph.places.ids) // _PLACES_STEP + 1) * _PLACES_STEP, np.int32)
        printed.every_place(graph.arrays, query, candidates)
        return candidates
    quotas = sources.quotas_of(config)
    candidates = np.full(max(sum(quotas), at_least), NONE, np.int32)
    shortlist = Shortlist(candidates, np.empty(len(candidates)), np.zeros(1, SPAN), np.empty(MOST_CUBES, np.int64))
    if config.choice == "popularity" and query.user != NONE:  # no meta-path starts from a newcomer
        printed.by_popularity(graph.arrays, asker.habits.places, query, quotas, shortlist)
    else:
        quotas = sources.DISCOVERY_ALONE if query.by_taste else quotas
        sources.choose(graph.arrays, asker.habits, query, asker.profile.pool, quotas, shortlist)
    return candidates
