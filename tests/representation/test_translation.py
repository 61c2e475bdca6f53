import numpy as np
import pytest

from builders import checkin, graph_of, place, quick_config
from nextstop.graph import schema
from nextstop.graph.entities import Entity, Relation
from nextstop.graph.events import Erasure
from nextstop.learning import EmbeddingTrainer
from nextstop.representation import contexts
from nextstop.representation.embeddings import FITS, EmbeddingRows, Embeddings, EmbeddingUpdate, write_fits

BAR, GYM = place("bar", 0, category="Bar"), place("gym", 5, category="Gym")


def fits(embeddings, records, user, last, candidates):
    found = np.zeros(len(candidates), [(name, "f4") for name in FITS])
    write_fits(records, embeddings.vectors, user, last, np.int32(candidates), found)
    return found.view("f4").reshape(-1, 2)


def names(graph, nodes):
    indexes = graph.users, graph.places, graph.places, graph.categories, graph.zones
    pairs = zip(*contexts.kinds_and_rows(nodes[nodes >= 0]), strict=True)
    return [f"{Entity(kind).name} {indexes[kind].ids[row]}".split(" cell")[0] for kind, row in pairs]


def test_a_block_touches_the_triples_of_its_own_visits():
    graph = graph_of([checkin("u", BAR, 1), checkin("v", BAR, 1), checkin("u", GYM, 2)], 0)
    triples = contexts.triples(graph, {graph.users.find("u"): 1})
    assert [(Relation(triple[1]).name, *names(graph, triple[::2])) for triple in triples] == [
        ("VISIT", "USER u", "PLACE gym"),
        ("ALSO_VISIT", "PLACE bar", "RPOI gym"),
        ("BELONG_TO", "PLACE gym", "CATEGORY gym"),
        ("LOCATE_AT", "PLACE gym", "ZONE"),
    ]


def test_a_context_is_the_entity_and_its_one_hop_neighbours():
    graph = graph_of([checkin("u", BAR, 1), checkin("u", GYM, 2)], min_visitors=0)
    asked = [(Entity.USER, 0), (Entity.PLACE, 0), (Entity.RPOI, 1), (Entity.CATEGORY, 1), (Entity.ZONE, 0)]
    found = contexts.contexts(graph, np.array([contexts.node(*each) for each in asked]), neighbours=8)
    assert [names(graph, context) for context in found] == [
        ["USER u", "PLACE gym", "PLACE bar"],
        ["PLACE bar", "ZONE", "CATEGORY bar", "RPOI gym", "USER u"],
        ["RPOI gym", "PLACE bar"],
        ["CATEGORY gym", "PLACE gym"],
        ["ZONE", "PLACE bar"],
    ]


def test_only_touched_entities_change(city):
    replica = EmbeddingTrainer(quick_config(privacy__min_visitors=0, privacy__categories=[]))
    for each in city[:500]:
        replica.apply(each)
    replica.learn()
    before = replica.representation.own.state(), replica.embeddings.state()
    for each in (block := list(city[500:510])):
        replica.apply(each)
    replica.learn()
    touched = {replica.graph.users.find(each.user_id) for each in block}
    for old, new in zip(before, (replica.representation.own.state(), replica.embeddings.state()), strict=True):
        assert set(np.flatnonzero((old["user"] != new["user"]).any(1))) == touched


def test_users_come_to_fit_the_places_of_their_own_community():
    replica, random = EmbeddingTrainer(quick_config(privacy__min_visitors=0)), np.random.default_rng(0)
    for hour in range(1500):
        user = int(random.integers(10))
        replica.apply(checkin(f"u{user}", f"p{user % 2}-{random.integers(5)}", hour))
        if hour % 50 == 49:
            replica.learn()
    for user in range(10):
        rows = np.array([replica.graph.places.find(f"p{(user + other) % 2}-{n}") for other in (0, 1) for n in range(5)])
        found = fits(
            replica.embeddings, replica.graph.arrays.places, replica.graph.users.find(f"u{user}"), rows[0], rows
        )
        assert (found[:5].min(0) > found[5:].max(0)).all()


def test_a_fit_is_one_over_one_plus_the_translation_distance_and_zero_without_an_embedding():
    def rows(*values):
        return EmbeddingRows(np.arange(len(values)), np.array(values, np.float32))

    vectors = Embeddings(2)
    entities = {Entity.USER: rows([1, 0]), Entity.PLACE: rows([2, 2], [1, 1]), Entity.RPOI: rows([1, 4])}
    vectors.apply(EmbeddingUpdate(entities, np.array([[0, 1], [0, 3], [9, 9], [9, 9]], np.float32)))
    records, candidates = np.ones(501, schema.PLACE), np.array([0, 1, 500, -1], np.int32)
    assert fits(vectors, records, 0, 1, candidates) == pytest.approx(np.array([[1 / 3, 1], [1, 0], [0, 0], [0, 0]]))
    records["shared"][1] = False  # it has turned private
    assert fits(vectors, records, 0, 1, candidates) == pytest.approx(np.array([[1 / 3, 0], [0, 0], [0, 0], [0, 0]]))


def test_an_erased_user_and_their_home_lose_their_vectors():
    replica = EmbeddingTrainer(quick_config(privacy__min_visitors=1))
    for each in checkin("v", BAR, 0), checkin("u", BAR, 1), checkin("u", place("flat", 9), 2):
        replica.apply(each)
    replica.learn()
    assert replica.embeddings.state()["rpoi"][1].any()
    replica.apply(checkin("u", BAR, 3))
    replica.apply(Erasure(("u",)))
    assert replica.learn() is None
    for tables in replica.embeddings.state(), replica.representation.own.state():
        assert not any(tables[kind][1:].any() for kind in ("user", "place", "rpoi", "zone"))


def test_a_static_graph_has_no_users_or_moves_and_a_visit_to_a_known_place_changes_nothing():
    replica = EmbeddingTrainer(quick_config("drpr-static"))
    replica.apply(checkin("u", BAR, 1))
    replica.apply(checkin("u", GYM, 2))
    embedded = {kind.name: len(rows) for kind, (rows, _) in replica.learn().entities.items()}
    assert embedded == {"USER": 0, "PLACE": 2, "RPOI": 0, "CATEGORY": 2, "ZONE": 2}
    replica.apply(checkin("v", BAR, 3))
    assert replica.learn() is None


def test_on_a_long_stream_ever_fewer_blocks_are_learned_from(city):
    trainer, learned = EmbeddingTrainer(quick_config(block=16, representation__sample_after=64)), []
    for number, block in enumerate(city[: 16 * 50].blocks(16)):
        for each in block:
            trainer.apply(each)
        learned += [number] * bool(trainer.learn())
    assert learned == [0, 1, 2, 3, 4, 6, 9, 12]
