import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from builders import graph_of, place
from nextstop.evaluation.metrics import Scoresheet
from nextstop.policy import CategorySimilarity
from nextstop.policy.scored_rows import SCORED, scored_rows


def score(sheet, recommended, true, new):
    """`new` is the list of new places, if this is a first visit."""
    graph, lists = graph_of([]), np.full((1, 1, 2, 20), -1, np.int32)
    for row, places in enumerate([recommended, new or []]):
        lists[0, 0, row, : len(places)] = list(map(graph.meet, places))
    sheet.add(scored_rows(graph, np.array([(0, 0, graph.meet(true), new is not None)], SCORED), ["u"], lists), 0)


def test_ranks_and_distances_are_averaged_over_all_queries():
    places, sheet = [place(str(n), n) for n in range(30)], Scoresheet(CategorySimilarity({}))
    for true, is_first_visit in (0, False), (3, True), (10, True), (25, True):
        score(sheet, places[:20], places[true], places[2:22] if is_first_visit else None)
    score(sheet, [], places[0], None)
    assert sheet.metrics() == pytest.approx(
        {
            "acc@1": 1 / 5,
            "acc@5": 2 / 5,
            "acc@10": 2 / 5,
            "mrr@20": (1 + 1 / 4 + 1 / 11) / 5,
            "first_visit_acc@10": 1 / 3,
            "new_only_acc@10": 2 / 3,
            "avg_dist_km": (0 + 3 + 10 + 25) / 4,
        }
        | dict.fromkeys(["candidate_recall", "prec_cat", "rec_cat", "avg_sim"])
    )


def test_category_precision_and_recall_agree_with_scikit_learn():
    random, sheet = np.random.default_rng(0), Scoresheet(CategorySimilarity({}))
    true, guessed = random.choice(list("aaabbcd"), 300), random.choice(list("abbce"), 300)
    for a, b in zip(guessed.tolist(), true.tolist(), strict=True):
        score(sheet, [place("x", category=a)], place("y", category=b), None)
    expected = precision_recall_fscore_support(true, guessed, average="weighted", zero_division=0)[:2]
    assert (sheet.metrics()["prec_cat"], sheet.metrics()["rec_cat"]) == pytest.approx(expected)


def test_average_similarity_is_the_cosine_of_word_vectors():
    sheet = Scoresheet(CategorySimilarity({"bar": np.float32([1, 0]), "pub": np.float32([3, 4])}))
    score(sheet, [place("x", category="Bar")], place("y", category="Pub"), None)
    assert sheet.metrics()["avg_sim"] == pytest.approx(0.6)
