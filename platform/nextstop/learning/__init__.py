"""Predict, then learn: events, the graph replicas that apply them, rollouts, and the one loop."""

from nextstop.learning.agent import Agent
from nextstop.learning.embedding_trainer import EmbeddingTrainer
from nextstop.learning.environment import LocalEnvironment, StreamEnvironment
from nextstop.learning.events import Event
from nextstop.learning.graph_replica import GraphReplica, Snapshot
from nextstop.learning.loop import Loop
from nextstop.learning.model import Model, new_policy
from nextstop.learning.rollout import Rollout, RolloutBuffer
