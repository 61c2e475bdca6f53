from collections import Counter

import numpy as np
import pytest

from nextstop.graph import adjacency


@pytest.mark.parametrize(("keys", "members"), [(2, 5), (3, 3000), (2000, 4)])
def test_a_tally_counts_like_a_counter_and_keeps_its_lists_sorted_while_it_grows(keys, members):
    random, expected = np.random.default_rng(0), Counter()
    counts = adjacency.empty()
    for key, member, change in random.integers([1, 0, -4], [keys + 1, members, 5], (20_000, 3)).tolist():
        change = max(change, -expected[key, member]) or 1
        expected[key, member] += change
        assert adjacency.add(counts, key, member, change) == expected[key, member]
        if adjacency.is_crowded(counts):
            counts = adjacency.rebuilt(counts)

    lists = adjacency.listed(counts)
    edges = list(zip(lists.keys.repeat(lists.lengths), lists.members, lists.counts, strict=True))
    np.testing.assert_equal(adjacency.listed(adjacency.build(lists)), lists)
    assert {(key, member): count for key, member, count in edges} == +expected
    assert edges == sorted(edges, key=lambda edge: (edge[0], -edge[2]))
    assert all(adjacency.count(counts, *pair) == count for pair, count in expected.items())
    assert counts.usage["heads"] == len({key for key, _, _ in edges})
