"""The Q-learning policy: its heads, reward, loss and replay buffer."""

from nextstop.policy.experience import Experience, merge
from nextstop.policy.heads import QHead
from nextstop.policy.policy import Policy
from nextstop.policy.ranking import RANKED, ranking
from nextstop.policy.replay_buffer import ReplayBuffer, replay_once
from nextstop.policy.reward import Reward, RewardFunction
from nextstop.policy.scored_rows import ScoredRows, ranks_of
from nextstop.policy.similarity import CategorySimilarity, WordVectors, read_word_vectors, words_of
from nextstop.policy.trainer import Batch, Learner, PolicyTrainer, Weights
