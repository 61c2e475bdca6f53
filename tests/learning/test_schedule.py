import numpy as np

from builders import experience_of, quick_config
from nextstop.learning import Agent
from nextstop.learning.environment import counter_at
from nextstop.learning.schedule import rounds


def test_rounds_grow_to_a_32nd_of_the_stream_and_lag_by_the_next(city):
    found = list(rounds(quick_config(block=10, schedule__grow_after=20), city[:1000]))
    assert [len(each.checkins) for each in found] == [10] * 64 + [20] * 16 + [30, 10]
    assert [(each.is_ahead, each.lag) for each in found[:3]] == [(False, 0), (False, 10), (True, 10)]
    assert [(each.start, each.lag, each.remaining) for each in found[-2:]] == [(960, 30, 10), (990, 30, 0)]


def test_what_is_learned_takes_effect_a_round_later_and_discovery_a_quarter_of_the_stream_later(city):
    at_once, lagged = (Agent.untrained(quick_config(schedule__grow_after=after)) for after in (None, 256))
    ours, theirs = experience_of(lagged, city[:384]), experience_of(at_once, city[:384])
    np.testing.assert_equal(ours.top_chance[:256], theirs.top_chance[:256])
    assert (ours.top_chance[256:] != theirs.top_chance[256:]).mean() > 0.9
    agent = Agent.untrained(quick_config(schedule__grow_after=256))
    fitted = [agent.replica.atlas.position for _ in agent.run(city[:1408])]
    assert [fitted[at // 128 - 1] for at in (512, 640, 1152, 1280)] == [0, 512, 512, 1024]


def test_the_baselines_counts_are_found_again_from_the_stream_though_users_have_expired(city):
    agent = Agent.untrained(config := quick_config(graph__max_users=30))
    next(
        each
        for each in agent.run(city, scored_from=1000)
        if agent.graph.position == 640 and (counter := agent.environment.rollouts.counter)
    )
    found, users = counter_at(config, city, 640, 1000).__getstate__(), len(agent.graph.users.ids)
    np.testing.assert_equal(found.lists, counter.__getstate__().lists)
    np.testing.assert_equal(found.history[:users], counter.counts.history[:users])
