"""Training on RLlib."""

from nextstop_rllib.comparing import compare
from nextstop_rllib.training import train

__all__ = ["compare", "train"]
