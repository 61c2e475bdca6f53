"""The default observation: named features, read along the graph's paths."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from nextstop.discovery.signals import Profile
from nextstop.graph.layout import NONE
from nextstop.observation import discoveries, paths
from nextstop.observation.discoveries import DISCOVERY
from nextstop.observation.habits import HABIT, STATE, Habits, summarise
from nextstop.observation.observations import Observations, Widths
from nextstop.observation.paths import PATH
from nextstop.observation.query import Query
from nextstop.observation.world import World
from nextstop.representation.vectors import FITS

STATE_NAMES = STATE.names
FEATURE_NAMES = HABIT.names + PATH.names + FITS + DISCOVERY
WIDTHS = Widths(len(STATE_NAMES), len(FEATURE_NAMES))
_APPEAL, _DISCOVERY = FEATURE_NAMES.index("appeal"), DISCOVERY.index("discovery")
_CHECKINS = STATE_NAMES.index("checkins")
_CHUNK = 16  # queries whose features are converted at once, within the processor's cache


class Facts(NamedTuple):
    """What the graph said about one query, in plain units."""

    state: NDArray[np.void]  # (1,) STATE
    candidates: NDArray[np.int32]  # (candidates,)
    habits: NDArray[np.void]  # (candidates,) HABIT
    paths: NDArray[np.void]  # (candidates,) PATH
    fits: NDArray[np.float32]  # (candidates, FITS)
    discovery: NDArray[np.float32]  # (candidates, DISCOVERY)
    by_taste: bool

    @property
    def visits(self) -> NDArray[np.float32]:
        """The user's to each candidate, in the window and before it."""
        return self.habits["visits"] + self.paths["former_visits"]


class Asker(NamedTuple):
    """What the user's own visits say, whatever the candidates."""

    state: NDArray[np.void]
    habits: Habits
    profile: Profile


def asker_of(world: World, query: Query) -> Asker:
    (graph, _, atlas), state = world, STATE.zeros(1)
    habits = summarise(graph.arrays, graph.window(query.user), query, state)
    return Asker(state, habits, discoveries.profile(graph, atlas, query.user, habits))


def read(world: World, query: Query, asker: Asker, candidates: NDArray[np.int32]) -> Facts:
    (graph, vectors, atlas), (state, habits, profile) = world, asker
    described, own = paths.describe(graph.arrays, habits, query, candidates)
    fits = vectors.fits(
        graph.arrays.places, query.user, int(habits.places[0]) if len(habits.places) else NONE, candidates
    )
    is_new = (candidates != NONE) & (own == len(habits.places)) & (described["former_visits"] == 0)
    discovery = discoveries.describe(graph, atlas, profile, candidates, is_new)
    return Facts(state, candidates, habits.features.take(own), described, fits, discovery, query.by_taste)


def about(world: World, query: Query, places: NDArray[np.int32]) -> Facts:
    """Of places that were chosen without them."""
    return read(world, query, asker_of(world, query), places)


def observations_of(batch: list[Facts]) -> Observations:
    """Facts as the policy takes them. Half precision halves the replay memory, and acting sees the same numbers."""
    halves = np.empty((len(batch), len(batch[0].candidates), WIDTHS.features), np.float16)
    for start in range(0, len(batch), _CHUNK):
        _, _, habits, described, fits, discovery, _ = zip(*batch[start : start + _CHUNK], strict=True)
        features = np.concatenate([HABIT.logs(habits), PATH.logs(described), np.array(fits), np.array(discovery)], -1)
        torch.from_numpy(halves[start : start + _CHUNK]).copy_(torch.from_numpy(features))  # NumPy's cast is slow
    ids, states = np.array([each.candidates for each in batch]), STATE.logs([each.state for each in batch])[:, 0]
    given = np.where(states[:, _CHECKINS, None] == 0, halves[..., _APPEAL], np.float32("nan"))
    for row, each in enumerate(batch):
        if each.by_taste:
            given[row] = each.discovery[:, _DISCOVERY]
    return Observations(states, ids, halves, ids != NONE, given)
