import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import EVENTS, MONDAY_S, checkin, in_plain_units, observed, quick_config
from nextstop.candidates.query import clipped, query_at
from nextstop.features.assemble import COUNTS, FEATURE_NAMES
from nextstop.features.observations import concatenated
from nextstop.features.user import STATE
from nextstop.learning import GraphReplica
from oracle import Oracle

WEEK_S = 7 * 86_400


def observed_at(replica, user, time_s):
    return observed(replica, query_at(replica.graph, user, time_s, 0))


def named(record):
    return dict(zip(record.dtype.names, record.item(), strict=True))


def about(features):
    return pytest.approx({name: float(value) for name, value in features.items()}, rel=1e-4, abs=1e-5)


@given(EVENTS, st.integers(0, 600))
def test_every_feature_agrees_with_the_oracle(events, quarter_hours):
    replica, oracle = GraphReplica(quick_config(graph__window=9)), Oracle(window=9)
    for event in events:
        replica.apply(event)
        oracle.apply(event)
    time_s = oracle.now + 900.0 * quarter_hours
    for user in replica.graph.users.rows:
        buffer = observed_at(replica, user, time_s)
        ids = [replica.graph.places.ids[row] for row in buffer.candidates[0] if row >= 0]
        assert sorted(ids) == sorted(oracle.offerable(user))
        assert named(in_plain_units(STATE, buffer.state[0])) == about(oracle.state(user, time_s))
        for i, poi_id in enumerate(ids):
            found = named(in_plain_units(COUNTS, buffer.features[0, i]))
            assert found == about(oracle.features(user, time_s, poi_id))


def test_the_policy_sees_logs_under_the_features_names():
    replica = GraphReplica(quick_config())
    for hour in range(3):
        replica.apply(checkin("u", "a", hour))
    observations = observed_at(replica, "u", MONDAY_S + 4 * 3600)
    assert observations.mask.sum() == 1
    assert observations.features[0, 0, FEATURE_NAMES.index("visits")] == pytest.approx(np.log(4))
    assert observations.features[0, 0, FEATURE_NAMES.index("moves_from_last")] == pytest.approx(np.log(3))


@pytest.mark.parametrize(
    ("gap_s", "expected_s"),
    [(60, 60), (3 * WEEK_S, 3 * WEEK_S), (500 * WEEK_S + 60, 3 * WEEK_S + 60), (-60, WEEK_S - 60)],
)
def test_gaps_are_clipped_by_whole_weeks(gap_s, expected_s):
    assert clipped(float(gap_s)) == expected_s


def test_a_block_has_the_rows_that_its_queries_have_alone(model):
    replica = model._agent.replica
    queries = [query_at(replica.graph, f"user-{n}", replica.graph.time_s, 0) for n in range(10, 60)]
    buffer = replica.new_buffer(50)
    for query in queries:
        buffer.add(replica.world, query)
    np.testing.assert_equal(buffer.finish(), concatenated([observed(replica, query) for query in queries]))
