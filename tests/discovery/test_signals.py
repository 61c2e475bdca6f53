import numpy as np
import pytest

from builders import checkin, graph_of, place
from nextstop.discovery import blend
from nextstop.discovery.atlas import LINK, unfitted
from nextstop.discovery.signals import SIGNAL, describe, profile_of, room_for_profile


def test_a_user_is_folded_in_from_their_places():
    graph = graph_of([checkin(str(n), place(str(n), km), 0) for n, km in enumerate([0, 4, 1, 1.3])], 0)
    atlas = unfitted()._replace(
        related=np.array([[(2, 1, 0.4, 0.8)], [(2, 3, 0.1, 0.2)], [(-1, 0, 0, 0)]], LINK),
        density=np.float32([[1, 2, 4, 8], [1, 2, 5, 8], [3, 4, 7, 9]]),
        factors=np.float32([[3], [0], [0.5]]),
        fold=np.float32([[2], [1]]),
    )
    room, (mapped, newer) = room_for_profile(atlas, 4), SIGNAL.zeros(2)
    room.places[:2], room.weights[:2] = (0, 1), (1, 3)  # visits, which weigh a third and two thirds
    profile = profile_of(atlas, graph.arrays.places, room, 2)
    describe(atlas, graph.arrays.places, profile, 2, mapped)
    describe(atlas, graph.arrays.places, profile, 3, newer)
    assert profile.pool.sums["pull"][profile.pool.places] == pytest.approx([7 / 3])
    expected = {
        "near_1km": 1 / 3 / 4 + 2 / 3 / 100,
        "share_1km": 1.5 * (1 / 3 / 4 / 4 + 2 / 3 / 100 / 5),
        "near_3km": 1 / 3 * 0.81 + 2 / 3 / 4,
        "crowd_1km": 7,
        "same_outing": 0.2,
        "same_visitors": 0.4,
        "taste": np.exp((2 * 1 + 1) * 0.5),
        "visitors": 1,
        "own_places": 2,
    }
    assert {name: mapped[name] for name in expected} == pytest.approx(expected, rel=1e-3)
    assert newer["share_1km"] > 0 == newer["taste"] == newer["same_outing"]


def test_the_blend_learns_which_signal_finds_the_hidden_places():
    random = np.random.default_rng(0)
    logs, telling = random.normal(5, 2, (600, 20, len(SIGNAL.names))).astype(np.float32), SIGNAL.names.index("taste")
    wanted = logs[..., telling] == logs[..., telling].min(1, keepdims=True)
    hidden, output = blend.fit_blend(logs[:500], np.ones((500, 20), bool), wanted[:500], random)
    atlas, room = unfitted()._replace(hidden=hidden, output=output), np.empty(hidden.shape[1], np.float32)
    best = [np.argmax([blend.score(atlas, each, room) for each in pool]) for pool in logs[500:]]
    assert wanted[np.arange(500, 600), best].mean() > 0.8
