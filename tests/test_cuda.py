"""These run wherever there is a GPU."""

import numpy as np
import pytest
import torch

from builders import experience_of, quick_config
from nextstop import Recommender
from nextstop.learning import Agent, EmbeddingTrainer, new_policy
from nextstop_rllib import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.mark.parametrize("preset", ["nextstop", "drpr", "rirl"])
def test_the_policy_and_the_representation_learn_on_a_gpu_what_they_do_on_a_cpu(city, preset):
    config, models = quick_config(preset, block=128), []
    for device in "cpu", "cuda":
        agent = Agent(EmbeddingTrainer(config, device=device), new_policy(config).to(device), {}, preset, 0)
        experience_of(agent, city[:256])
        models.append(agent.to_model())
    assert next(agent.replica.representation.encoder.parameters()).is_cuda
    for part in "weights", "representation":
        on_cpu, on_gpu = (np.concatenate([a.ravel() for a in getattr(model, part).values()]) for model in models)
        assert np.median(np.abs(on_gpu - on_cpu)) < 1e-3


def test_a_run_that_trained_on_a_gpu_answers_on_a_cpu(city, tmp_path):
    metrics = train(city, tmp_path, quick_config(gpus_per_learner=0.5, graph_gpus=0.5))["methods"]
    assert metrics["nextstop"]["mrr@20"] > metrics["popular"]["mrr@20"]
    assert len(Recommender.load(tmp_path).recommend("user-1")["recommendations"]) == 10
