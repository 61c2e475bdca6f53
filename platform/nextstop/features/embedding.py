"""The papers' observations: embeddings as they are, with the whole graph pooled into the state."""

from typing import Literal

import numpy as np

from nextstop.candidates.choice import USUAL, Search, choose_candidates
from nextstop.candidates.config import CandidatesConfig
from nextstop.candidates.query import Query
from nextstop.features.assemble import WIDTHS, FeatureBuffer
from nextstop.features.discovery import profile_for
from nextstop.features.hints import write_hints
from nextstop.features.observations import Hint, Observations, Widths, World, concatenated
from nextstop.features.user import STATE, summarise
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

    def __init__(self, config: CandidatesConfig, inputs: Inputs, width: int) -> None:
        self._config, self._inputs, self._width, self._rows = config, inputs, width, list[Observations]()

    def add(self, world: World, query: Query, search: Search = USUAL) -> None:
        (graph, embeddings, atlas), is_everything = world, self._config.choice == "all"
        width = (len(graph.places.ids) // _PLACES_STEP + 1) * _PLACES_STEP if is_everything else self._width
        habits, chosen = summarise(graph.arrays, graph.window(query.user), query, STATE.zeros(1)), np.empty(width, "i4")
        pool = profile_for(graph, atlas, query.user, habits).pool
        choose_candidates(graph.arrays, habits, pool, query, search, self._config, chosen)
        state, given = embeddings.pooled(_POOLS[self._inputs])[0], np.full((1, width), np.nan, np.float32)
        if query.user == NONE:
            (newcomer := FeatureBuffer(self._config, 1, width)).add(world, query, candidates=chosen)
            given = newcomer.finish().given
        hints = np.zeros((1, width, len(Hint)), np.float32)
        if search.vicinity:  # the papers' models are otherwise as printed
            write_hints(graph.arrays, query, search, chosen, hints[0])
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
        return concatenated(self._rows)


def reward_gradients(inputs: Inputs, of_states: EmbeddingRows, of_places: EmbeddingRows) -> RewardGradients:
    """Return the embeddings' share of the gradients of some users' states, and of the places chosen for them."""
    if inputs == "graph":
        return RewardGradients({Entity.PLACE: of_places}, _POOLS[inputs], of_states.values.sum(0))
    of_users, of_pool = np.hsplit(of_states.values, 2)
    return RewardGradients({Entity.USER: EmbeddingRows(of_states.rows, of_users)}, _POOLS[inputs], of_pool.sum(0))
