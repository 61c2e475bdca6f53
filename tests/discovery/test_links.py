"""The sparse tables of an atlas, against hand calculations and dense formulas."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from builders import checkin, graph_of, place
from nextstop.discovery import links
from nextstop.discovery.atlas import WIDTHS_KM
from nextstop.discovery.visit_history import MOST_OWN, VisitHistory


def test_a_history_counts_visits_in_the_window_and_before_it():
    history = VisitHistory.of(graph_of([checkin("u", where, hour) for hour, where in enumerate("aaba")], window=2))
    assert history.visits.toarray().tolist() == [[3, 1]]


def test_a_move_counts_once_for_each_person_less_for_stops_between_and_not_across_outings():
    hours = {"u": {0: "a", 1: "b", 2: "c", 30: "a", 31: "b", 60: "d"}, "v": {0: "b", 1: "a"}}
    graph = graph_of([checkin(user, where, hour) for user in hours for hour, where in hours[user].items()])
    assert VisitHistory.of(graph).moves().toarray().tolist() == [
        [0, 2, 0.5, 0],
        [2, 0, 1, 0],
        [0.5, 1, 0, 0],
        [0, 0, 0, 0],
    ]


def test_a_hidden_pair_leaves_no_visit_visitor_or_move():
    whole = VisitHistory.of(graph_of([checkin(user, where, hour) for user in "uv" for hour, where in enumerate("ab")]))
    rest = whole.without(sparse.csr_array(np.array([[False, True], [False, False]])))
    assert rest.visits.toarray().tolist() == [[1, 0], [1, 1]]
    assert (rest.records["visitors"].tolist(), rest.moves()[0, 1]) == ([2, 1], 1)
    assert whole.records["visitors"].tolist() == [2, 2]


def test_a_bot_counts_with_its_most_visited_places_only():
    graph = graph_of([checkin("bot", str(min(hour, 150)), hour) for hour in range(160)])
    capped = VisitHistory.of(graph).capped()
    assert (capped.nnz, capped.max()) == (MOST_OWN, 10)


@pytest.fixture(scope="module")
def history(city):
    return VisitHistory.of(graph_of(city))


def test_density_is_close_to_the_sum_over_all_places(history):
    km, weights = cdist(history.records["point"], history.records["point"]), history.records["visitors"] + 0.5
    exact = np.column_stack([(1 + (km / width) ** 2) ** -2 @ weights for width in WIDTHS_KM])
    assert np.median(abs(links.density(history.records) / exact - 1)) < 0.1


def test_links_hold_the_share_of_outings_and_the_paths_through_visitors(history):
    related = links.related(history, links.density(history.records), 10)
    moves, visited = history.public().moves().toarray(), history.public().visits.toarray() > 0
    through = (visited / (visited.sum(0) + 3)).T @ (visited * visited.sum(1, keepdims=True).clip(1) ** -0.7)
    rows, others = np.arange(len(related))[:, None], related["place"]
    assert ((others >= 0) & (others != rows) & (np.diff(related["pull"], append=0) <= 0)).all()
    np.testing.assert_allclose(related["moves"], (moves / (moves.sum(1, keepdims=True) + 5))[rows, others], rtol=1e-4)
    np.testing.assert_allclose(
        related["visitors"], (through * (history.records["visitors"] + 1) ** -0.3)[rows, others], rtol=1e-4
    )


def test_no_link_leads_to_a_home():
    stops = place("bar"), place("flat", 0.1, category="Home"), place("pub", 0.2)
    history = VisitHistory.of(graph_of([checkin("u", where, hour) for hour, where in enumerate(stops)]))
    assert links.related(history, links.density(history.records), 2)["place"][0].tolist() == [2, -1]


def test_no_k_d_tree_gets_free_rows_or_a_crowd_of_places_at_one_point(monkeypatch):
    """It would compare each of them with all the others."""

    def checked(points):
        sizes.append(np.unique(points, axis=0, return_counts=True)[1].max())
        assert points.any(axis=1).all()
        return KDTree(points)

    graph, sizes = graph_of([checkin("bot", place(f"gone-{n}", n), n) for n in range(100)]), []
    for n in range(100):
        graph.add(checkin("u", f"stacked-{n}", n))
    graph.erase(["bot"])
    monkeypatch.setattr(links, "KDTree", checked)
    history = VisitHistory.of(graph)
    assert (links.related(history, links.density(history.records), 4)["place"][100:] >= 100).all()
    assert max(sizes) == 16
