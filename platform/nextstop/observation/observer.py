"""From queries to observations."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from nextstop.graph import layout
from nextstop.graph.geometry import MOST_CUBES
from nextstop.graph.graph import Graph
from nextstop.graph.layout import NONE
from nextstop.observation import paths, sources
from nextstop.observation.config import CandidatesConfig
from nextstop.observation.habits import HABIT, STATE, summarise
from nextstop.observation.paths import PATH
from nextstop.observation.query import Query
from nextstop.observation.shortlist import SPAN, Shortlist
from nextstop.representation.vectors import FITS, Vectors

STATE_NAMES = STATE.names
FEATURE_NAMES = HABIT.names + PATH.names + FITS


class Observations(NamedTuple):
    """What the policy sees for a batch of queries."""

    state: NDArray[np.float32]  # (batch, STATE_NAMES)
    candidate_ids: NDArray[np.int32]  # (batch, candidates); rows of places, padded with NONE
    features: NDArray[np.float16]  # (batch, candidates, FEATURE_NAMES)
    mask: NDArray[np.bool_]  # (batch, candidates)


class Facts(NamedTuple):
    """What the graph said about one query, in plain units."""

    state: NDArray[np.void]  # (1,) STATE
    candidates: NDArray[np.int32]  # (candidates,)
    habits: NDArray[np.void]  # (candidates,) HABIT
    paths: NDArray[np.void]  # (candidates,) PATH
    fits: NDArray[np.float32]  # (candidates, FITS)

    @property
    def visits(self) -> NDArray[np.float32]:
        """The user's to each candidate, in the window and before it."""
        return self.habits["visits"] + self.paths["former_visits"]


def query_at(graph: Graph, user_id: str, time_s: float, utc_offset_s: int) -> Query:
    """A query without filters, from the place of the user's last check-in."""
    user = graph.users.find(user_id)
    origin = (0.0, 0.0, 0.0) if user == NONE else layout.point_of(graph.arrays, int(graph.window(user)["place"][-1]))
    return Query(user, time_s, time_s + utc_offset_s, user != NONE, origin)


def look(graph: Graph, vectors: Vectors, query: Query, config: CandidatesConfig, at_least: int = 0) -> Facts:
    """Choose a query's candidates and read their features."""
    width, state = max(config.total, at_least), np.zeros(1, STATE.dtype)
    habits = summarise(graph.arrays, graph.window(query.user), query, state)
    candidates = np.full(width, NONE, np.int32)
    shortlist = Shortlist(candidates, np.empty(width), np.zeros(1, SPAN), np.empty(MOST_CUBES, np.int64))
    sources.choose(graph.arrays, habits, query, config.quotas, shortlist)
    described, own = np.zeros(width, PATH.dtype), np.full(width, len(habits.places))
    paths.describe(graph.arrays, habits, query, candidates, described, own)
    fits = vectors.fits(query.user, int(habits.places[0]) if len(habits.places) else NONE, candidates)
    return Facts(state, candidates, habits.features.take(own), described, fits)


def observations_of(batch: list[Facts]) -> Observations:
    """Facts as the policy takes them. Half precision halves the replay memory, and acting sees the same numbers."""
    state, candidates, habits, described, fits = zip(*batch, strict=True)
    features = np.concatenate([HABIT.logs(habits), PATH.logs(described), np.array(fits)], axis=-1)
    ids, halves = np.array(candidates), torch.from_numpy(features).half().numpy()  # far quicker than NumPy's cast
    return Observations(STATE.logs(state)[:, 0], ids, halves, ids != NONE)
