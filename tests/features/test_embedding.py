"""The papers' candidates and states."""

import numpy as np
import pytest

from builders import MONDAY_S, checkin, graph_of, place
from nextstop.candidates.choice import Quotas, Search
from nextstop.candidates.config import CandidatesConfig
from nextstop.candidates.query import Timing, query_at
from nextstop.features.embedding import EmbeddingBuffer
from nextstop.features.observations import World
from nextstop.graph.entities import Entity
from nextstop.representation.embeddings import EmbeddingRows, Embeddings, EmbeddingUpdate

ONE_EACH = CandidatesConfig(
    choice="popularity", own=1, also_visit=1, same_category=1, same_zone=1, discovery=0, nearby=0, trending=0
)


def look(world, query, config, inputs, further=0):
    buffer = EmbeddingBuffer(Quotas.of(config), Timing(), inputs, config.total + further)
    buffer.add(world, query, Search(further=further))
    return buffer.finish()


def test_each_meta_path_gives_its_most_visited_place_and_a_longer_list_goes_round_again():
    def at(name, category="Other", zone="far"):
        return place(name, category=category, zone=zone)

    home, rare = at("own", "Bar", "here"), at("own, rarely", "Bar", "here")
    visits = {home: 9, at("next"): 3, at("next, rarely"): 1, at("hub"): 20}
    visits |= {
        at("kin", "Bar"): 5,
        at("kin, rarely", "Bar"): 4,
        at("near", zone="here"): 3,
        at("quiet", zone="here"): 2,
    }
    events = [checkin(f"{where.poi_id}{n}", where, 0) for where, count in visits.items() for n in range(count)]
    events += [checkin("own0", at("next"), 1), checkin("own1", at("next, rarely"), 1)]
    graph = graph_of([*events, checkin("me", home, 2), checkin("me", rare, 3)], min_visitors=0)
    seen = look(World(graph, Embeddings(2)), query_at(graph, "me", MONDAY_S + 9e4, 0), ONE_EACH, "graph", further=1)
    assert [graph.places.ids[row] for row in seen.candidates[0]] == ["own", "next", "kin", "near", "own, rarely"]


@pytest.fixture
def seen():
    graph = graph_of([checkin("u", "a", 0), checkin("v", "secret", 0), checkin("u", "b", 1), checkin("u", "b", 2)])
    tables = {Entity.USER: [[8, 0], [2, 2]], Entity.PLACE: [[1, 2], [3, 4], [5, 6]], Entity.ZONE: [[1, 1]]}
    entities = {kind: EmbeddingRows(np.arange(len(rows)), np.float32(rows)) for kind, rows in tables.items()}
    vectors = Embeddings(2)
    vectors.apply(EmbeddingUpdate(entities, np.float32([[0, 0], [0, 0], [4, 1], [6, 4]])))
    query = query_at(graph, "u", MONDAY_S + 9e4, 0)
    return lambda config, inputs: look(World(graph, vectors), query, config, inputs)


def test_drprs_state_is_the_mean_of_all_embeddings_and_a_candidate_is_its_own(seen):
    observations = seen(ONE_EACH, "graph")
    assert observations.state.tolist() == [[30 / 8, 20 / 8]]
    assert observations.features.tolist() == [[[5, 6], [1, 2], [0, 0], [0, 0]]]


def test_rirls_state_is_the_user_and_the_mean_of_the_graph_without_users(seen):
    assert seen(CandidatesConfig(choice="all"), "user-and-graph").state[0] == pytest.approx([8, 0, 20 / 6, 18 / 6])


def test_without_candidates_every_place_that_may_be_offered_is_looked_up_in_one_table(seen):
    observations = seen(CandidatesConfig(choice="all"), "graph")
    assert np.flatnonzero(observations.mask).tolist() == [0, 2]
    assert observations.table[:3].tolist() == [[1, 2], [3, 4], [5, 6]]
    assert observations.features.size == 0
