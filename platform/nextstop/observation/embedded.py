"""The papers' observations: embeddings as they are, with the whole graph pooled into the state."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextstop.graph.entities import Entity
from nextstop.graph.layout import NONE
from nextstop.observation import facts
from nextstop.observation.config import Inputs
from nextstop.observation.observations import NO_TABLE, Observations, Widths, stacked
from nextstop.observation.query import Query
from nextstop.observation.world import World
from nextstop.representation.feedback import Feedback
from nextstop.representation.vectors import Rows

_POOLS: dict[Inputs, tuple[Entity, ...]] = {
    "graph": tuple(Entity),
    "user-and-graph": (Entity.PLACE, Entity.CATEGORY, Entity.ZONE),
}


class Embedded(NamedTuple):
    """What the embeddings said about one query."""

    state: NDArray[np.float32]  # (state,)
    candidates: NDArray[np.int32]  # (candidates,)
    vectors: NDArray[np.float16]  # (candidates, features)
    given: NDArray[np.float32]  # (1, candidates), as in `Observations`
    is_everything: bool  # candidate `i` is place `i`, and `vectors` is a table that other queries share


def widths(inputs: Inputs, dimensions: int) -> Widths:
    return Widths(dimensions, dimensions) if inputs == "graph" else Widths(2 * dimensions, 0)


def read(world: World, query: Query, inputs: Inputs, candidates: NDArray[np.int32], is_everything: bool) -> Embedded:
    vectors = world.vectors
    state, _ = vectors.pooled(_POOLS[inputs])
    if inputs == "user-and-graph":
        state = np.concatenate([vectors.read(Entity.USER, np.array([query.user]))[0], state])
        of_places = np.empty((len(candidates), 0), np.float16)
    elif is_everything:
        of_places = vectors.first_places(len(candidates))
    else:
        of_places = vectors.read(Entity.PLACE, candidates).astype(np.float16)
    given = np.full((1, len(candidates)), np.nan, np.float32)
    if query.user == NONE:
        given = facts.observations_of([facts.about(world, query, candidates)]).given
    return Embedded(state, candidates, of_places, given, is_everything)


def observations_of(batch: list[Embedded]) -> Observations:
    state, ids = np.array([each.state for each in batch]), stacked([each.candidates[None] for each in batch], NONE)
    if batch[0].is_everything:
        features, table = np.empty((len(batch), 0, 0), np.float16), max((each.vectors for each in batch), key=len)
    else:
        features, table = np.array([each.vectors for each in batch]), NO_TABLE
    return Observations(state, ids, features, ids != NONE, stacked([each.given for each in batch]), table)


def feedback_of(inputs: Inputs, of_states: Rows, of_places: Rows) -> Feedback:
    """From the gradients of some users' states, and of the vectors of the places chosen for them."""
    if inputs == "graph":
        return Feedback({Entity.PLACE: of_places}, _POOLS[inputs], of_states.values.sum(0))
    of_users, of_pool = np.hsplit(of_states.values, 2)
    return Feedback({Entity.USER: Rows(of_states.rows, of_users)}, _POOLS[inputs], of_pool.sum(0))
