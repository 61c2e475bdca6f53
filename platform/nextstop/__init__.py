"""An online recommender of places."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nextstop.baselines.base import Baseline
    from nextstop.checkins.reader import read_checkins
    from nextstop.checkins.stream import Checkins
    from nextstop.config import Config, load_config
    from nextstop.errors import NextstopError
    from nextstop.evaluation.saved_run import evaluate
    from nextstop.policy.heads import QHead
    from nextstop.recommender import Recommender
    from nextstop.storage.forgetting import forget

__all__ = [
    "Baseline",
    "Checkins",
    "Config",
    "NextstopError",
    "QHead",
    "Recommender",
    "evaluate",
    "forget",
    "load_config",
    "read_checkins",
]

_MODULES = {
    "Baseline": "baselines.base",
    "Checkins": "checkins.stream",
    "Config": "config",
    "NextstopError": "errors",
    "QHead": "policy.heads",
    "Recommender": "recommender",
    "evaluate": "evaluation.saved_run",
    "forget": "storage.forgetting",
    "load_config": "config",
    "read_checkins": "checkins.reader",
}


def __getattr__(name: str) -> Any:
    """Import on first use: reading a file should not wait for torch, nor `--help` for anything."""
    if name not in _MODULES:
        raise AttributeError(f"module 'nextstop' has no attribute {name!r}")
    return getattr(importlib.import_module(f"nextstop.{_MODULES[name]}"), name)
