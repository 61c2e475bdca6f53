import pytest

from builders import checkin
from nextstop.baselines.registry import find_baseline

HISTORY = {"me": "ddabacacdba", "you": "aeaeaeeee"}


@pytest.mark.parametrize(
    ("name", "user", "expected"),
    [
        ("popular", "me", "ae"),
        ("most-visited", "me", "abcde"),  # b and c tie, b being the later; two of the visits to d have left
        ("markov", "me", "cbead"),  # from a: twice to c, once to b; then where others went
        ("most-visited", "stranger", "ae"),
        ("markov", "stranger", "ae"),
    ],
)
def test_a_baseline_ranks_by_its_counts(name, user, expected, monkeypatch):
    monkeypatch.setattr("nextstop.learning.counting_baselines.WINDOW", 9)
    baseline = find_baseline(name)()
    for who, places in HISTORY.items():
        for hour, where in enumerate(places):
            baseline.learn(checkin(who, where, hour))
    assert "".join(dict.fromkeys(baseline.rank(user, 0.0))).startswith(expected)
