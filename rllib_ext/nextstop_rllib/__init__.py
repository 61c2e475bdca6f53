"""Training on RLlib."""

from nextstop_rllib.training import train

__all__ = ["train"]
