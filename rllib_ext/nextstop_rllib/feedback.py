"""Learning the feedback head from a service's stored lists, on an RLlib learner."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.policy.sample_batch import MultiAgentBatch, SampleBatch
from ray.rllib.utils.metrics import TD_ERROR_KEY
from torch import Tensor

from nextstop.config import Config
from nextstop.feedback import FeedbackLoop, FeedbackPolicy, GivenList, Reranker
from nextstop.feedback.inputs import NAMES
from nextstop.feedback.lists import LEARNED_PLACES
from nextstop.feedback.local import is_established
from nextstop.graph.graph import Graph
from nextstop.learning import Model
from nextstop.policy import Batch
from nextstop_rllib.learner import CandidateLearner
from nextstop_rllib.rl_module import Q_VALUES


class FeedbackModule(TorchRLModule):
    """The feedback head as an RLModule. Its `model_config` has the run's `settings`."""

    def setup(self) -> None:
        settings = self.model_config["settings"]
        self.policy = FeedbackPolicy(settings.feedback, settings.seed)

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Tensor]:
        return {Q_VALUES: self.policy.averaged.q_values(self.policy.averaged(batch["inputs"]))}

    def _forward_train(self, batch: dict[str, Tensor], **kwargs: Any) -> dict[str, Tensor]:
        return self.policy.loss(batch)._asdict()


class _Learner:
    """One learner in this process: the head is too small to gain from more."""

    def __init__(self, settings: Config) -> None:
        config = AlgorithmConfig().reporting(log_gradients=False)
        inputs = gym.spaces.Dict({"inputs": gym.spaces.Box(-np.inf, np.inf, (LEARNED_PLACES, len(NAMES)), np.float16)})
        module = RLModuleSpec(
            FeedbackModule, inputs, gym.spaces.Discrete(LEARNED_PLACES), model_config={"settings": settings}
        )
        self._learner = CandidateLearner(config=config, module_spec=module.as_multi_rl_module_spec())
        self._learner.build()
        self.policy: FeedbackPolicy = self._learner.module[DEFAULT_MODULE_ID].unwrapped().policy

    def update(self, batch: Batch) -> NDArray[np.float32]:
        results = self._learner.update(MultiAgentBatch({DEFAULT_MODULE_ID: SampleBatch(batch)}, len(batch["shown"])))
        return results[DEFAULT_MODULE_ID][TD_ERROR_KEY].peek()


def with_feedback(model: Model, graph: Graph, lists: Sequence[GivenList]) -> Model:
    """Return a model with the lists' counts, and the head that they teach when they come in this order."""
    reranker, loop = Reranker(model.config.feedback), FeedbackLoop(_Learner(model.config), model.config.seed)
    for given in lists:
        for event in filter(None, [given, loop.take(given, is_established(graph, given.user_id), time.time())]):
            reranker.apply(event)
    return model.with_feedback(reranker.state())
