"""Nextstop on RLlib: the algorithm and its config, and training, comparing and tuning with it."""

import importlib
from typing import TYPE_CHECKING, Any

from nextstop.cluster.session import ray_session
from nextstop.tuning.study import load_study
from nextstop_rllib.comparing import compare
from nextstop_rllib.training import train
from nextstop_rllib.tuning.running import tune

if TYPE_CHECKING:
    from nextstop_rllib.algorithm import Nextstop
    from nextstop_rllib.config import NextstopConfig

__all__ = ["Nextstop", "NextstopConfig", "compare", "load_study", "ray_session", "train", "tune"]
_MODULES = {"Nextstop": "algorithm", "NextstopConfig": "config"}


def __getattr__(name: str) -> Any:
    """Import on first use: RLlib takes seconds, and a mistake in the input should be refused before that."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
