import numpy as np
import pytest
import torch
from torch import nn

from builders import experience_of, quick_config
from nextstop import NextstopError, QHead, Recommender
from nextstop.learning import Agent


def test_early_positions_earn_more_updates_however_they_are_cut_into_blocks(city):
    for block in 37, 100:
        agent = Agent.untrained(quick_config(block=block, replay__checkins_per_update=10, replay__early_updates=2))
        experience_of(agent, city[:100])
        assert agent.policy.updates == 10 + 20


class Linear(QHead):
    def __init__(self, state_width, feature_width, hidden):
        super().__init__()
        self.layers = nn.Sequential(nn.Dropout(0.1), nn.Linear(feature_width, 1))

    def forward(self, state, features, mask):
        return self.layers(features.float())[..., 0].masked_fill(~mask, -torch.inf)


def is_a_bar(chosen, true):
    return chosen.category == "Bar"


def test_a_head_and_a_reward_that_settings_name_are_used_and_the_run_loads_again(city, tmp_path):
    config = quick_config(policy__head=f"{__name__}:Linear", reward__function=f"{__name__}:is_a_bar")
    experience = experience_of(agent := Agent.untrained(config), city[:512])
    chosen = experience.observations.candidates[np.arange(512), experience.action]
    expected = [agent.graph.descriptions[place].category == "Bar" for place in chosen[chosen >= 0]]
    assert agent.loop.get_state()["rows/reward"].tolist() == expected
    assert 0 < sum(expected) < len(expected)
    (model := Recommender(agent)).save(tmp_path / "run")
    again = Recommender.load(tmp_path / "run")
    assert isinstance(again._agent.policy.averaged, Linear)
    assert again.recommend("user-1", at=0x70000000) == model.recommend("user-1", at=0x70000000)


@pytest.mark.parametrize(("head", "message"), [("no.such:Head", "Cannot load"), ("os:getcwd", "must be a subclass")])
def test_what_is_no_head_is_refused_and_not_called(head, message):
    with pytest.raises(NextstopError, match=message):
        Agent.untrained(quick_config(policy__head=head))
