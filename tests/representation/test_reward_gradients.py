"""The reward, fed back into the representation (DRPR section 3.4)."""

import numpy as np
import pytest

from builders import checkin, experience_of, place, quick_config
from nextstop.graph.entities import Entity
from nextstop.learning import Agent, EmbeddingTrainer
from nextstop.representation.embeddings import EmbeddingRows
from nextstop.representation.reward_gradients import RewardGradients, gradients


def moved_by(preset, city, reward):
    """How the shared parameters change on a reward for one block, with no other learning."""
    agent = Agent.untrained(quick_config(preset, representation__dimensions=8, block=64))
    experience_of(agent, city[:256])
    replica, before = agent.replica, agent.replica.representation.shared_state()
    agent.loop._reward.weigh = lambda terms: np.full(len(terms), reward, np.float32)
    for each in city[256:320]:
        agent.observe(each)
    agent.loop.predict()
    replica._visitors.clear()
    replica.learn()
    return {name: value - before[name] for name, value in replica.representation.shared_state().items()}


@pytest.mark.parametrize("preset", ["drpr", "drpr-static", "drpr-no-candidates", "rirl"])
def test_the_reward_alone_moves_every_shared_parameter(preset, city):
    low, high = moved_by(preset, city, 0.0), moved_by(preset, city, 1.0)
    fixed = {"encoder.relations"} if preset == "rirl" else set()  # its rules update all but these
    assert {name for name in low if (low[name] == high[name]).all()} == fixed


def test_imup_does_not_listen(city):
    assert not any(change.any() for change in moved_by("imup", city, 1.0).values())


def test_an_entitys_gradient_is_its_own_plus_its_share_of_the_pool():
    seen = {Entity.PLACE: EmbeddingRows(np.array([2, 5, 2]), np.float32([[1], [10], [100]]))}
    feedback = [RewardGradients(seen, (Entity.PLACE, Entity.ZONE), np.float32([0.5]))]
    assert gradients(feedback, Entity.PLACE, np.array([2, 3])).tolist() == [[101.5], [0.5]]
    assert gradients(feedback, Entity.USER, np.array([2])).tolist() == [[0]]


@pytest.mark.parametrize(("preset", "kind"), [("drpr", Entity.PLACE), ("rirl", Entity.USER)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_vector_moves_against_its_gradient(preset, kind, sign):
    def vector(gradient):
        replica = EmbeddingTrainer(
            quick_config(preset, representation__dimensions=8, representation__feedback_rate=0.01)
        )
        for hour in range(2):
            replica.apply(checkin("u", place("bar", category="Bar"), hour))
            replica.learn()
            seen = {kind: EmbeddingRows(np.array([0]), np.full((1, 8), gradient, np.float32))}
            replica.feed_back(RewardGradients(seen, (), np.zeros(8, np.float32)))
        return replica.embeddings.by_kind[kind][0]

    assert sign * (vector(sign) - vector(0)).sum() < 0
