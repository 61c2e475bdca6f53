"""The graph actor and the learner as plain Ray actors. A call through a Serve handle costs several times as much."""

import asyncio
import gc
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, cast

import torch
from ray.actor import ActorHandle
from ray.exceptions import ActorDiedError, RayError, RayTaskError
from ray.serve.exceptions import RayServeException

from nextstop.checkins.times.local_time import zone_name
from nextstop.graph.block import load_kernels
from nextstop_serve.online.learner_loop import LearnerLoop
from nextstop_serve.online.live_graph import LiveGraph
from nextstop_serve.refusal import unavailable

_log = logging.getLogger("nextstop_serve")


class LiveGraphActor(LiveGraph):
    def __init__(self, run: Path, state: Path, *others: Any) -> None:
        torch.set_num_threads(1)
        super().__init__(run, state, *others)
        (state / "graph.log").touch(mode=0o600)
        handler = logging.FileHandler(state / "graph.log")
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        _log.addHandler(handler)
        load_kernels()
        zone_name(0.0, 0.0)  # which loads the time zones
        collect_garbage_seldom()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(2)
            await self.keep_house()


class LearnerActor(LearnerLoop):
    def __init__(self, graph: ActorHandle, learn: bool) -> None:
        async def find() -> ActorHandle:
            return graph

        torch.set_num_threads(1)
        super().__init__(remote_graph(find), learn)
        collect_garbage_seldom()
        self._running = asyncio.Lock()  # a keeper that lost touch for a moment calls `run` again

    async def run(self) -> None:
        async with self._running:
            await super().run()


def collect_garbage_seldom() -> None:
    """Call it once a process has loaded. Every batch of check-ins would set off walks over all that it holds."""
    gc.freeze()
    gc.set_threshold(50_000)


def remote_graph(find: Callable[[], Awaitable[ActorHandle]]) -> LiveGraph:
    """Return the graph actor that `find` gives, asking again if that one is gone for good. Its absence is a 503."""
    actor: ActorHandle | None = None

    class Remote:
        def __getattr__(self, name: str) -> Callable[..., Awaitable[Any]]:
            async def call(*arguments: Any) -> Any:
                nonlocal actor
                try:
                    actor = actor or await find()
                    return await getattr(actor, name).remote(*arguments)
                except RayTaskError:
                    raise
                except (RayError, RayServeException) as error:
                    if isinstance(error, ActorDiedError):
                        actor = None
                    raise unavailable() from None

            return call

    return cast(LiveGraph, Remote())
