import numpy as np
import torch

from nextstop import Config
from nextstop.observation.observations import Observations
from nextstop_rllib.environment import spaces
from nextstop_rllib.module import CandidateModule


def test_rllibs_own_calls_reach_the_policys_three_heads():
    observation_space, action_space = spaces(Config())
    module = CandidateModule(
        observation_space=observation_space, action_space=action_space, model_config={"nextstop": Config()}
    )
    observation_space.seed(0)
    observation = {name: value[None] for name, value in observation_space.sample().items()}
    observation["mask"] = observation["mask"].astype(bool)
    batch = {"obs": {name: torch.from_numpy(value) for name, value in observation.items()}}
    logits = module.policy.score(Observations(**observation, given=np.full((1, 100), np.nan)))
    module.policy.online.layers[-1].bias.data += 1

    assert module.forward_inference(batch)["actions"].item() == logits.argmax()
    np.testing.assert_allclose(module.compute_q_values(batch)["qf_preds"].detach(), 0.53 + 0.03 * logits, rtol=1e-5)
    np.testing.assert_allclose(module.forward_target(batch)["qf_preds"], 0.5 + 0.03 * logits, rtol=1e-5)
