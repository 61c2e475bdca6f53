"""The default observation: named features, read along the graph's paths."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from nextstop.graph.graph import Graph
from nextstop.graph.layout import NONE
from nextstop.observation import paths
from nextstop.observation.habits import HABIT, STATE, Habits, summarise
from nextstop.observation.observations import Observations, Widths
from nextstop.observation.paths import PATH
from nextstop.observation.query import Query
from nextstop.representation.vectors import FITS, Vectors

STATE_NAMES = STATE.names
FEATURE_NAMES = HABIT.names + PATH.names + FITS
WIDTHS = Widths(len(STATE_NAMES), len(FEATURE_NAMES))
_APPEAL, _CHECKINS = FEATURE_NAMES.index("appeal"), STATE_NAMES.index("checkins")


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


def read(
    graph: Graph, vectors: Vectors, query: Query, state: NDArray[np.void], habits: Habits, candidates: NDArray[np.int32]
) -> Facts:
    described, own = np.zeros(len(candidates), PATH.dtype), np.full(len(candidates), len(habits.places))
    paths.describe(graph.arrays, habits, query, candidates, described, own)
    fits = vectors.fits(query.user, int(habits.places[0]) if len(habits.places) else NONE, candidates)
    return Facts(state, candidates, habits.features.take(own), described, fits)


def about(graph: Graph, vectors: Vectors, query: Query, places: NDArray[np.int32]) -> Facts:
    """Of places that were chosen without them."""
    state = np.zeros(1, STATE.dtype)
    return read(graph, vectors, query, state, summarise(graph.arrays, graph.window(query.user), query, state), places)


def observations_of(batch: list[Facts]) -> Observations:
    """Facts as the policy takes them. Half precision halves the replay memory, and acting sees the same numbers."""
    state, candidates, habits, described, fits = zip(*batch, strict=True)
    features = np.concatenate([HABIT.logs(habits), PATH.logs(described), np.array(fits)], axis=-1)
    ids, halves = np.array(candidates), torch.from_numpy(features).half().numpy()  # far quicker than NumPy's cast
    states = STATE.logs(state)[:, 0]
    appeal = np.where(states[:, _CHECKINS, None] == 0, halves[..., _APPEAL], np.float16("nan"))
    return Observations(states, ids, halves, ids != NONE, appeal)
