import numpy as np
import torch

from nextstop import Config, load_config
from nextstop.features.observations import Observations
from nextstop.policy.exploration import epsilon_greedy
from nextstop_rllib.rl_module import CandidateModule, spaces


def test_rllibs_own_calls_reach_the_policys_three_heads():
    observation_space, action_space = spaces(Config())
    config = load_config(settings={"policy.epsilon": 1.0})
    module = CandidateModule(
        observation_space=observation_space, action_space=action_space, model_config={"settings": config}
    )
    observation_space.seed(0)
    drawn = {name: value[None] for name, value in observation_space.sample().items()}
    seen = Observations(
        drawn["state"], drawn["mask"].astype("i4") - 1, drawn["features"], np.full((1, 100), np.nan, "f4"), None
    )
    batch, logits = (
        {"obs": {name: torch.from_numpy(each) for name, each in seen.inputs().items()}, "positions": np.array([7])},
        module.policy.score(seen),
    )
    module.policy.online.layers[-1].bias.data += 1

    assert module.forward_inference(batch)["actions"].item() == logits.argmax()
    assert (
        module.forward_exploration(batch)["actions"] == epsilon_greedy(logits, np.array([7]), 1.0, 0) != logits.argmax()
    )
    np.testing.assert_allclose(module.compute_q_values(batch)["qf_preds"].detach(), 0.53 + 0.03 * logits, rtol=1e-5)
    np.testing.assert_allclose(module.forward_target(batch)["qf_preds"], 0.5 + 0.03 * logits, rtol=1e-5)
