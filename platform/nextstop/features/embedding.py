"""The papers' observations: embeddings as they are, with the whole graph pooled into the state."""

from typing import Literal

import numpy as np

from nextstop.candidates.choice import USUAL, Quotas, Search
from nextstop.candidates.query import Query, Timing
from nextstop.features.assemble import WIDTHS, FeatureBuffer
from nextstop.features.observations import Hint, Observations, Widths, World, concatenated
from nextstop.graph.entities import Entity
from nextstop.graph.schema import NONE
from nextstop.representation.embeddings import EmbeddingRows
from nextstop.representation.reward_gradients import RewardGradients

Inputs = Literal["paths", "graph", "user-and-graph"]

_POOLS: dict[Inputs, tuple[Entity, ...]] = {
    "graph": tuple(Entity),
    "user-and-graph": (Entity.PLACE, Entity.CATEGORY, Entity.ZONE),
}
_PLACES_STEP = 256  # where every place is a candidate, observations widen by this many at a time


def widths_of(inputs: Inputs, dimensions: int) -> Widths:
    """Return the sizes of an observation, for embeddings of that many dimensions."""
    paper = Widths(dimensions, dimensions) if inputs == "graph" else Widths(2 * dimensions, 0)
    return WIDTHS if inputs == "paths" else paper


class EmbeddingBuffer:
    """An `ObservationBuffer` of embeddings. Its rows are joined only at the end, as their width can change."""

    def __init__(self, quotas: Quotas, timing: Timing, inputs: Inputs, width: int) -> None:
        self._quotas, self._timing, self._inputs, self._width = quotas, timing, inputs, width
        self._rows = list[Observations]()

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, world: World, query: Query, search: Search = USUAL) -> None:
        (graph, embeddings, _), is_everything = world, self._quotas.is_everything
        width = (len(graph.places.ids) // _PLACES_STEP + 1) * _PLACES_STEP if is_everything else self._width
        (paths := FeatureBuffer(self._quotas, self._timing, 1, width, query.user == NONE)).add(world, query, search)
        _, (chosen,), _, given, hints, _ = paths.finish()
        state = embeddings.pooled(_POOLS[self._inputs])[0]
        if not search.vicinity:  # the papers' models are then as printed
            hints[..., [hint for hint in Hint if hint != Hint.IS_NEW]] = 0
        row = Observations(state[None], chosen[None], np.empty((1, 0, 0), np.float16), given, hints)
        if self._inputs == "user-and-graph":
            state = np.hstack([embeddings.read(Entity.USER, np.array([query.user])), row.state])
            row = row._replace(state=state, table=np.empty((width, 0), np.float16))
        elif is_everything:
            row = row._replace(table=embeddings.first_places(width))
        else:
            row = row._replace(features=embeddings.read(Entity.PLACE, chosen).astype(np.float16)[None])
        self._rows.append(row)

    def finish(self) -> Observations:
        rows, self._rows = self._rows, []
        return concatenated(rows)


def reward_gradients(inputs: Inputs, of_states: EmbeddingRows, of_places: EmbeddingRows) -> RewardGradients:
    """Return the embeddings' share of the gradients of some users' states, and of the places chosen for them."""
    if inputs == "graph":
        return RewardGradients({Entity.PLACE: of_places}, _POOLS[inputs], of_states.values.sum(0))
    of_users, of_pool = np.hsplit(of_states.values, 2)
    return RewardGradients({Entity.USER: EmbeddingRows(of_states.rows, of_users)}, _POOLS[inputs], of_pool.sum(0))
