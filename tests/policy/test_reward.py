import gzip
import math

import numpy as np
import pytest

from builders import graph_of, place
from nextstop import NextstopError
from nextstop.policy import CategorySimilarity, Reward, read_word_vectors
from nextstop.policy.config import RewardConfig


def test_the_terms_are_closeness_category_similarity_and_identity():
    shop, bar = place("a", 0, category="Coffee Shop"), place("b", 3, category="Coffee bar")
    graph = graph_of([])
    a, b, c = map(graph.meet, (shop, bar, place("c")))
    terms = Reward(RewardConfig(), {}).terms(graph, np.array([a, a, c, -1]), np.array([b, a, c, a]))
    assert terms == pytest.approx(np.array([(1 / 4, 1 / 2, 0), (1, 1, 1), (1, 0, 1), (0, 0, 0)]))


def test_each_term_is_weighed_against_its_mean_over_the_rows_before():
    reward = Reward(
        RewardConfig(distance_weight=0.5, category_weight=0.3, place_weight=0.2, baseline_window=2), {}
    ).weigh
    terms = np.array([[1, 1, 1], [0.5, 0, 0], [0.25, 1, 0], [1, 1, 1]])
    advantages = [1, -0.25 - 0.3 - 0.2, -0.25 + 0.15 - 0.1, 0.3125 + 0.15 + 0.2]
    assert [*reward(terms[:3]), *reward(terms[3:])] == pytest.approx([1 / (1 + math.exp(-x)) for x in advantages])


@pytest.mark.parametrize("name", ["words.txt", "words.txt.gz"])
def test_word_vectors_decide_where_both_categories_have_one(tmp_path, name):
    text = b"the 9 9\r\ncoffee 1 0\r\nshop 0 1\r\npub 1 0\r\n"
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    vectors = read_word_vectors(tmp_path / name, ["Coffee Shop", "Pub", "Izakaya"])
    assert set(vectors) == {"coffee", "shop", "pub"}
    assert CategorySimilarity(vectors).between("Coffee Shop", "Pub") == pytest.approx(0.5**0.5)
    assert CategorySimilarity(vectors).between("Izakaya", "Izakaya Pub") == pytest.approx(0.5**0.5)


@pytest.mark.parametrize("text", [b"", b"user,place\n1,2\n", b"pub 1 x\n", b"the 1 2\npub 1\n", b"pub nan 1\n"])
def test_a_file_that_is_not_glove_is_refused(tmp_path, text):
    (tmp_path / "words.txt").write_bytes(text)
    with pytest.raises(NextstopError, match="not a GloVe text file"):
        read_word_vectors(tmp_path / "words.txt", ["Pub"])


def test_without_a_window_there_are_no_baselines():
    reward = Reward(RewardConfig(baseline_window=0), {}).weigh
    assert [*reward(np.ones((2, 3))), *reward(np.ones((1, 3)))] == pytest.approx([1 / (1 + math.exp(-1))] * 3)
