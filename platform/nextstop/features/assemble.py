"""Assembling the default observation: named features, read along the graph's paths straight into a block's columns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.candidates.choice import USUAL, Quotas, Search, choose_candidates
from nextstop.candidates.query import Query, Timing, timed
from nextstop.discovery import signals
from nextstop.discovery.atlas import Atlas
from nextstop.features import user
from nextstop.features.discovery import DISCOVERY, describe_discovery, profile_for
from nextstop.features.graph import PATH, describe_paths
from nextstop.features.hints import write_hints
from nextstop.features.observations import Hint, Observations, Widths, World
from nextstop.features.user import HABIT, STATE
from nextstop.features.workspace import Workspace, workspace_for
from nextstop.graph.schema import NONE, Arrays
from nextstop.numerics.feature_set import take_logs
from nextstop.numerics.kernels import direct, kernel, routine
from nextstop.representation.embeddings import FITS, Vectors, write_fits

COUNTS = HABIT + PATH  # the policy sees their logs, and the scores that follow them as they are
STATE_NAMES = STATE.names
FEATURE_NAMES = COUNTS.names + FITS + DISCOVERY
WIDTHS = Widths(len(STATE_NAMES), len(FEATURE_NAMES))
_FEATURE = np.dtype([(name, "f4") for name in FEATURE_NAMES])
_STATE_UNITS, _COUNT_UNITS, _HABITS = STATE.units, COUNTS.units, len(HABIT.names)


class Scene(NamedTuple):
    """All that the kernel of an observation reads, and the room that it works in."""

    graph: Arrays
    vectors: Vectors
    atlas: Atlas
    quotas: Quotas
    timing: Timing
    room: Workspace


class Columns(NamedTuple):
    """As in `Observations`. The last two are the state and the features again, as records."""

    state: NDArray[np.float32]
    candidates: NDArray[np.int32]
    features: NDArray[np.float32]
    given: NDArray[np.float32]
    hints: NDArray[np.float32]
    named_state: NDArray[np.void]
    named_features: NDArray[np.void]


class FeatureBuffer:
    """An `ObservationBuffer` with room for `rows` queries of `width` candidates, with or without their features."""

    def __init__(self, quotas: Quotas, timing: Timing, rows: int, width: int, has_features: bool = True) -> None:
        self._quotas, self._timing, self._width, self.size = quotas, timing, width, 0
        state, features = np.empty(rows, STATE.dtype), np.empty((rows, width * has_features), _FEATURE)
        self.columns = Columns(
            np.ndarray((rows, WIDTHS.state), np.float32, state),
            np.empty((rows, width), np.int32),
            np.ndarray((*features.shape, WIDTHS.features), np.float32, features),
            np.empty((rows, width), np.float32),
            np.empty((rows, width, len(Hint)), np.float32),
            state,
            features,
        )

    def __len__(self) -> int:
        return self.size

    def scene(self, world: World, checkins: int = 0) -> Scene:
        """Return what `observe` takes. It holds for that many more check-ins, or until Python changes the world."""
        graph, embeddings, atlas = world
        room = workspace_for(graph.arrays, atlas, self._width, checkins)
        return Scene(graph.arrays, embeddings.vectors, atlas, self._quotas, self._timing, room)

    def add(self, world: World, query: Query, search: Search = USUAL) -> None:
        if self.size == len(self.columns.state):
            raise IndexError("The buffer is full.")
        observe(self.scene(world), query, search, self.columns, self.size)
        self.size += 1

    def finish(self) -> Observations:
        size, self.size, (state, candidates, features, given, hints, _, _) = self.size, 0, self.columns
        return Observations(state[:size], candidates[:size], features[:size], given[:size], hints[:size])


@direct
@routine
def observe(scene: Scene, query: Query, search: Search, out: Columns, row: int) -> None:
    """Choose a query's candidates, and write one row of the columns."""
    graph, atlas, room, chosen, hints = scene.graph, scene.atlas, scene.room, out.candidates[row], out.hints[row]
    query = timed(graph, query, scene.timing, atlas.position > 0 and not search.vicinity.low_km)
    out.state[row], out.given[row] = 0, np.nan
    habits = user.summarise(graph, query, room.habits, out.named_state[row])
    take_logs(out.state[row], _STATE_UNITS)
    profile = profile_for(graph, atlas, query.user, habits, room.profile)
    choose_candidates(graph, habits, profile.pool, query, search, scene.quotas, room.top_k, chosen)
    write_hints(graph, habits, query, search, chosen, hints)
    if out.features.shape[1]:
        values, named, last = out.features[row], out.named_features[row], habits.places[0] if query.user >= 0 else NONE
        _copy_habits(habits, chosen, values)
        describe_paths(graph, habits, query, chosen, room.paths, named)
        write_fits(graph.places, scene.vectors, query.user, last, chosen, named)
        usual = scene.quotas.total
        describe_discovery(graph.places, atlas, profile, chosen, usual, query.by_taste, room.blending, hints, named)
        for i in range(len(chosen)):
            take_logs(values[i], _COUNT_UNITS)
            if query.user == NONE:  # the Q-head has seen too few newcomers
                out.given[row, i] = named[i]["appeal"]
    signals.release(profile)
    user.release(habits)


@kernel
def _copy_habits(habits: user.Habits, candidates: NDArray[np.int32], values: NDArray[np.float32]) -> None:
    """The other features become zeros."""
    for i, place in enumerate(candidates):
        for column in range(values.shape[1]):
            values[i, column] = 0
        if place != NONE and habits.row_of[place] != NONE:
            own = habits.values[habits.row_of[place]]
            for column in range(_HABITS):
                values[i, column] = own[column]
