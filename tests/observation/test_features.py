import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import EVENTS, MONDAY_S, checkin, quick_config
from nextstop.feed.follower import Follower
from nextstop.observation.facts import FEATURE_NAMES
from nextstop.observation.observer import look, observations_of, query_at
from nextstop.observation.query import clipped
from oracle import Oracle

WEEK_S = 7 * 86_400


def facts_at(follower, user, time_s):
    return look(follower.world, query_at(follower.graph, user, time_s, 0), follower.config.candidates)


def named(record):
    return dict(zip(record.dtype.names, record.tolist(), strict=True))


def about(features):
    return pytest.approx({name: float(value) for name, value in features.items()}, rel=1e-4, abs=1e-5)


@given(EVENTS, st.integers(0, 600))
def test_every_feature_agrees_with_the_oracle(events, quarter_hours):
    follower, oracle = Follower(quick_config(graph__window=9)), Oracle(window=9)
    for event in events:
        follower.apply(event)
        oracle.apply(event)
    time_s = oracle.now + 900.0 * quarter_hours
    for user in follower.graph.users.rows:
        facts = facts_at(follower, user, time_s)
        ids = [follower.graph.places.ids[row] for row in facts.candidates if row >= 0]
        assert sorted(ids) == sorted(oracle.offerable(user))
        assert named(facts.state[0]) == about(oracle.state(user, time_s))
        for i, poi_id in enumerate(ids):
            found = named(facts.habits[i]) | named(facts.paths[i])
            assert found == about(oracle.features(user, time_s, poi_id))


def test_the_policy_sees_logs_under_the_features_names():
    follower = Follower(quick_config())
    for hour in range(3):
        follower.apply(checkin("u", "a", hour))
    observations = observations_of([facts_at(follower, "u", MONDAY_S + 4 * 3600)])
    assert observations.mask.sum() == 1
    assert observations.features[0, 0, FEATURE_NAMES.index("visits")] == np.float16(np.log(4))
    assert observations.features[0, 0, FEATURE_NAMES.index("moves_from_last")] == np.float16(np.log(3))


@pytest.mark.parametrize(
    ("gap_s", "expected_s"),
    [(60, 60), (3 * WEEK_S, 3 * WEEK_S), (500 * WEEK_S + 60, 3 * WEEK_S + 60), (-60, WEEK_S - 60)],
)
def test_gaps_are_clipped_by_whole_weeks(gap_s, expected_s):
    assert clipped(float(gap_s)) == expected_s
