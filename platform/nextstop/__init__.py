"""An online recommender of places."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nextstop.baselines.base import Baseline
    from nextstop.checkins.reader import read_checkins
    from nextstop.checkins.stream import Checkins
    from nextstop.config import Config, load_config
    from nextstop.errors import NextstopError
    from nextstop.evaluation.later import evaluate
    from nextstop.forgetting import forget
    from nextstop.recommender import Recommender

__all__ = [
    "Baseline",
    "Checkins",
    "Config",
    "NextstopError",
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
    "Recommender": "recommender",
    "evaluate": "evaluation.later",
    "forget": "forgetting",
    "load_config": "config",
    "read_checkins": "checkins.reader",
}


def __getattr__(name: str) -> Any:
    """Import on first use: reading a file should not wait for torch, nor `--help` for anything."""
    if name not in _MODULES:
        raise AttributeError(f"module 'nextstop' has no attribute {name!r}")
    return getattr(importlib.import_module(f"nextstop.{_MODULES[name]}"), name)
