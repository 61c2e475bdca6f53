"""RIRL's updating rules, against the paper's equations worked out in plain NumPy."""

import numpy as np
import pytest

from builders import MONDAY_S, checkin, graph_of, place, quick_config
from nextstop.graph.entities import Relation
from nextstop.learning import EmbeddingTrainer
from nextstop.representation.traffic import traffic

BAR, PUB = (
    place("bar", category="Bar", zone="south", private=False),
    place("pub", category="Bar", zone="north", private=False),
)
GYM, ZOO = (
    place("gym", category="Gym", zone="south", private=False),
    place("zoo", category="Zoo", zone="east", private=False),
)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def test_traffic_is_the_last_hours_moves_within_into_and_out_of_each_zone():
    stops = {"u": [(BAR, 0), (GYM, 1.2), (PUB, 1.9)], "v": [(PUB, 0), (BAR, 0.5)], "w": [(ZOO, 1.8)]}
    graph = graph_of([checkin(user, *stop) for user in stops for stop in stops[user]])
    zones, counts = traffic(graph, MONDAY_S + 3600 * np.array([1.0, 2.0]))
    assert [graph.zones.ids[zone].split()[-1] for zone in zones] == ["south", "north"]
    assert counts.tolist() == [[[0, 1, 0], [0, 0, 1]], [[1, 0, 1], [0, 1, 0]]]


@pytest.mark.parametrize("preset", ["rirl", "imup"])
def test_a_visit_moves_the_user_the_place_its_tails_and_their_other_places(preset):
    replica = EmbeddingTrainer(quick_config(preset, representation__dimensions=3))
    for hour, (user, where) in enumerate([("v", BAR), ("v", GYM), ("v", ZOO), ("u", PUB)]):
        replica.apply(checkin(user, where, 2 * hour))
    replica.learn()
    old, rules = replica.embeddings.state(), replica.representation.shared_state()
    replica.apply(checkin("u", BAR, 9))
    replica.learn()
    new, w = replica.embeddings.state(), {name.removeprefix("encoder."): value for name, value in rules.items()}

    def mixed(gate, vector, news):
        alpha = sigmoid(w[f"gates.{gate}.weight"] @ vector + w[f"gates.{gate}.bias"]) if preset == "rirl" else 0.5
        return alpha * vector + (1 - alpha) * news

    flows = np.array([[0, 1, 0], [0, 0, 0], [0, 0, 1]])  # the one move: into the south, out of the north
    context = sigmoid(w["area_weights"][:3].T @ flows @ w["flow_weights"] + w["context_bias"])
    user, (bar, gym, zoo, pub) = old["user"][1], old["place"][:4]
    belong_to, locate_at = w["relations"][[Relation.BELONG_TO, Relation.LOCATE_AT]]
    new_bar = sigmoid(mixed("place", bar, w["place_weights"] * (user @ context)))
    category, zone = (
        mixed("tail", old["category"][0], new_bar + belong_to),
        mixed("tail", old["zone"][0], new_bar + locate_at),
    )
    new_pub, new_gym = (
        sigmoid(mixed("sibling", pub, category - belong_to)),
        sigmoid(mixed("sibling", gym, zone - locate_at)),
    )
    expected = {
        "user": [old["user"][0], sigmoid(mixed("user", user, w["user_weights"] * (bar @ context)))],
        "place": [new_bar, new_gym, zoo, new_pub],
        "category": [category, *old["category"][1:3]],
        "zone": [zone, *old["zone"][1:3]],
        "relations": old["relations"],
    }
    for name, vectors in expected.items():
        np.testing.assert_allclose(new[name][: len(vectors)], vectors, atol=1e-6)
