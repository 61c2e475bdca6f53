"""The reward, fed back into the representation (DRPR section 3.4)."""

import numpy as np
import pytest

from builders import checkin, experience_of, place, quick_config
from nextstop.acting import act, feedback_of
from nextstop.agent import Agent
from nextstop.feed.writer import Writer
from nextstop.graph.entities import Entity
from nextstop.representation.feedback import Feedback, gradients
from nextstop.representation.vectors import Rows


def moved_by(preset, city, reward):
    """How the shared parameters change on a reward for one block, with no other learning."""
    agent = Agent.untrained(quick_config(preset, representation__dimensions=8, block=64))
    experience_of(agent, city[:256])
    writer, before = agent.writer, agent.writer.representation.shared_state()
    sightings = [writer.observe_and_apply(each) for each in city[256:320]]
    experience = act(agent.policy, writer, sightings, agent.similarity)
    if feedback := feedback_of(agent.config, agent.policy, experience, np.full(64, reward, np.float32)):
        writer.representation.feed_back(writer.graph, [feedback])
    return {name: value - before[name] for name, value in writer.representation.shared_state().items()}


@pytest.mark.parametrize("preset", ["drpr", "drpr-static", "drpr-no-candidates", "rirl"])
def test_the_reward_alone_moves_every_shared_parameter(preset, city):
    low, high = moved_by(preset, city, 0.0), moved_by(preset, city, 1.0)
    fixed = {"encoder.relations"} if preset == "rirl" else set()  # its rules update all but these
    assert {name for name in low if (low[name] == high[name]).all()} == fixed


def test_imup_does_not_listen(city):
    assert not any(change.any() for change in moved_by("imup", city, 1.0).values())


def test_an_entitys_gradient_is_its_own_plus_its_share_of_the_pool():
    seen = {Entity.PLACE: Rows(np.array([2, 5, 2]), np.float32([[1], [10], [100]]))}
    feedback = [Feedback(seen, (Entity.PLACE, Entity.ZONE), np.float32([0.5]))]
    assert gradients(feedback, Entity.PLACE, np.array([2, 3])).tolist() == [[101.5], [0.5]]
    assert gradients(feedback, Entity.USER, np.array([2])).tolist() == [[0]]


@pytest.mark.parametrize(("preset", "kind"), [("drpr", Entity.PLACE), ("rirl", Entity.USER)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_vector_moves_against_its_gradient(preset, kind, sign):
    def vector(gradient):
        writer = Writer(quick_config(preset, representation__dimensions=8, representation__feedback_rate=0.01))
        for hour in range(2):
            writer.apply(checkin("u", place("bar", category="Bar"), hour))
            writer.learn()
            seen = {kind: Rows(np.array([0]), np.full((1, 8), gradient, np.float32))}
            writer.feed_back(Feedback(seen, (), np.zeros(8, np.float32)))
        return writer.vectors.by_kind[kind][0]

    assert sign * (vector(sign) - vector(0)).sum() < 0
