"""Keeping Ray's own messages off the terminal."""

import contextlib
import logging
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nextstop.cluster import ray_internals
from nextstop.cluster.overrides import environment, swap


def init_silently(address: str, **options: Any) -> None:
    import ray

    with silenced(), environment(**ray_internals.raylet_pid_override()):
        ray.init(address, configure_logging=False, log_to_driver=False, **options)


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Ray's C++ core writes its errors straight to the terminal, and RLlib provokes a harmless one in every run.

    Lowering its log level stops that, and is in turn announced there, unless standard error is closed off.
    """
    with environment(RAY_BACKEND_LOG_LEVEL="fatal"), contextlib.ExitStack() as stack:
        stack.callback(os.dup2, stack.enter_context(os.fdopen(os.dup(2), "wb")).fileno(), 2)
        os.dup2(stack.enter_context(Path(os.devnull).open("wb")).fileno(), 2)
        yield


@contextlib.contextmanager
def logging_to(log: Path | None) -> Iterator[None]:
    if log:
        log.touch(mode=0o600)
    handler = logging.FileHandler(log, encoding="utf-8") if log else logging.NullHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))

    with contextlib.closing(handler), warnings.catch_warnings(), contextlib.ExitStack() as stack:
        warnings.filterwarnings("ignore", module=r"(ray|gymnasium)\b")
        # `ray.init` clears the handlers of the first, and the last four add their own when they are imported.
        for name in "ray", *ray_internals.LOGGERS, "ray.rllib", "ray.serve", "ray.tune", "optuna":
            swap(stack, logging.getLogger(name), handlers=[handler], propagate=False, addHandler=lambda _: None)
        ray_internals.log_worker_output(stack)
        yield
