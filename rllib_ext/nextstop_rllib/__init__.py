"""Training on RLlib, and studies on Ray Tune."""

from nextstop.tuning.study import load_study
from nextstop_rllib.comparing import compare
from nextstop_rllib.training import train
from nextstop_rllib.tuning.running import tune

__all__ = ["compare", "load_study", "train", "tune"]
