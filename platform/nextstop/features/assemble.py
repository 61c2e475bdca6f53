"""Assembling the default observation: named features, read along the graph's paths straight into a block's columns."""

import numpy as np
import torch
from numpy.typing import NDArray

from nextstop.candidates.choice import USUAL, Search, choose_candidates
from nextstop.candidates.config import CandidatesConfig
from nextstop.candidates.query import Query
from nextstop.features.discovery import DISCOVERY, describe_discovery, profile_for, taste_shares
from nextstop.features.graph import PATH, describe_paths
from nextstop.features.hints import write_hints
from nextstop.features.observations import Hint, Observations, Widths, World
from nextstop.features.user import HABIT, STATE, summarise
from nextstop.graph.id_index import with_row
from nextstop.graph.schema import NONE
from nextstop.numerics.kernels import direct, kernel
from nextstop.representation.embeddings import FITS

COUNTS = HABIT + PATH  # the policy sees their logs, and the scores that follow them as they are
STATE_NAMES = STATE.names
FEATURE_NAMES = COUNTS.names + FITS + DISCOVERY
WIDTHS = Widths(len(STATE_NAMES), len(FEATURE_NAMES))
_APPEAL, _CHECKINS = FEATURE_NAMES.index("appeal"), STATE_NAMES.index("checkins")
_FORMER_VISITS = COUNTS.names.index("former_visits")
_CHUNK = 16  # rows whose features are converted at once, within the processor's cache


class FeatureBuffer:
    """An `ObservationBuffer` with room for `rows` queries of `width` candidates. It grows if it gets more queries.

    Features end in half precision, which halves the replay buffer; acting sees the same numbers as learning.
    """

    def __init__(self, config: CandidatesConfig, rows: int, width: int) -> None:
        self._config, self._size, self._converted, chunk = config, 0, 0, min(rows, _CHUNK)
        self.state, self.candidates = STATE.zeros(rows), np.empty((rows, width), np.int32)
        self._features = np.empty((rows, width, WIDTHS.features), np.float16)
        self._hints = np.zeros((rows, width, len(Hint)), np.float32)
        # Of the latest rows, in plain units.
        self.counts = COUNTS.zeros(chunk * width).reshape(chunk, width)
        self.scores = np.zeros((chunk, width, len(FITS + DISCOVERY)), np.float32)
        self._values = COUNTS.values_of(self.counts)

    def add(
        self, world: World, query: Query, search: Search = USUAL, candidates: NDArray[np.int32] | None = None
    ) -> None:
        """Write the next row. Its candidates are the sources' choice, unless they are given."""
        (graph, embeddings, atlas), (row, slot) = world, self._next_row()
        habits = summarise(graph.arrays, graph.window(query.user), query, self.state[row : row + 1])
        profile, chosen = profile_for(graph, atlas, query.user, habits), self.candidates[row]
        if candidates is None:
            choose_candidates(graph.arrays, habits, profile.pool, query, search, self._config, chosen)
        else:
            chosen[:] = candidates
        own = describe_paths(graph.arrays, habits, query, chosen, self.counts[slot])
        is_new, scores = np.empty(len(chosen), bool), self.scores[slot]
        _copy_habits(chosen, own, HABIT.values_of(habits.features), self._values[slot], is_new)
        embeddings.write_fits(graph.arrays.places, query.user, habits.places[:1], chosen, scores)
        describe_discovery(graph, atlas, profile, chosen, is_new, self._config.total, scores, len(FITS))
        if query.by_taste:
            self._hints[row, :, Hint.TASTE] = taste_shares(scores[:, len(FITS)])
        write_hints(graph.arrays, query, search, chosen, self._hints[row])

    def finish(self) -> Observations:
        """Return the rows. A newcomer's candidates go by their appeal, since the Q-head has seen few newcomers."""
        self._convert()
        columns: list[NDArray] = [self.state, self.candidates, self._features, self._hints]
        state, candidates, features, hints = (column[: self._size] for column in columns)
        state = STATE.take_logs(STATE.values_of(state))
        given = np.where(state[:, _CHECKINS, None] == 0, features[..., _APPEAL], np.float32(np.nan))
        return Observations(state, candidates, features, given, hints)

    def _next_row(self) -> tuple[int, int]:
        """The row, and its slot among the latest ones."""
        if (row := self._size) - self._converted == len(self.counts):
            self._convert()
            self._values[:], self.scores[:] = 0, 0
        if row == len(self.state):
            columns: list[NDArray] = [self.state, self.candidates, self._features, self._hints]
            self.state, self.candidates, self._features, self._hints = (with_row(column, row) for column in columns)
        self._size += 1
        return row, row - self._converted

    def _convert(self) -> None:
        features, count = torch.from_numpy(self._features[self._converted : self._size]), self._size - self._converted
        features[..., : len(COUNTS.names)] = torch.from_numpy(
            COUNTS.take_logs(self._values[:count])
        )  # NumPy's cast is slow
        features[..., len(COUNTS.names) :] = torch.from_numpy(self.scores[:count])
        self._converted = self._size


@direct
@kernel
def _copy_habits(
    candidates: NDArray[np.int32], own: NDArray, habits: NDArray, counts: NDArray, is_new: NDArray
) -> None:
    """`own` has each candidate's row in `habits`, whose last is for the places that are not in the window."""
    for i, row in enumerate(own):
        is_own = row < len(habits) - 1
        for column in range(habits.shape[1] * is_own):
            counts[i, column] = habits[row, column]
        is_new[i] = candidates[i] != NONE and not is_own and counts[i, _FORMER_VISITS] == 0
