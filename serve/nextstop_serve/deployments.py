"""The service as a Ray Serve application: one graph actor, one learner, and any number of replicas."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, cast

import torch
from fastapi import FastAPI
from pydantic import BaseModel, ConfigDict, Field
from ray import serve
from ray.exceptions import RayError, RayTaskError
from ray.serve.exceptions import RayServeException

from nextstop_serve import guard
from nextstop_serve.app import create_app
from nextstop_serve.live_graph import LiveGraph
from nextstop_serve.refusal import unavailable
from nextstop_serve.replica import Replica
from nextstop_serve.study import Study

# Beyond these, Serve answers 503 at once.
REPLICA_OPTIONS: dict[str, Any] = {"max_ongoing_requests": 64, "max_queued_requests": 256}
_CALL_TIMEOUT_S = 60.0
_OPTIONS: dict[str, Any] = {"health_check_period_s": 1, "graceful_shutdown_wait_loop_s": 0.2}


class Arguments(BaseModel):
    """The `args` of the application in a Serve config file."""

    model_config = ConfigDict(extra="forbid")

    run: Path
    state: Path
    replicas: int = Field(default=1, ge=1)
    learn: bool = True


def build(arguments: Arguments) -> serve.Application:
    run, state = arguments.run.resolve(), arguments.state.resolve()
    graph = serve.deployment(Graph, max_ongoing_requests=10_000, **_OPTIONS).bind(run, state)
    learner = serve.deployment(Learner, **_OPTIONS).bind(graph, arguments.learn)
    api = serve.deployment(Api, num_replicas=arguments.replicas, **REPLICA_OPTIONS, **_OPTIONS)
    return api.bind(graph, learner, guard.key_digest())


class _Deployment:
    """Has a task in the background. If that ever ends, Serve replaces the process."""

    task: asyncio.Task[None]

    def _prepare(self) -> None:
        torch.set_num_threads(1)
        logging.getLogger("nextstop_serve").parent = logging.getLogger("ray.serve")

    def check_health(self) -> None:
        if self.task.done():
            raise RuntimeError(f"The background task ended with {type(self.task.exception()).__name__}.")


class Graph(_Deployment, LiveGraph):
    async def __init__(self, run: Path, state: Path) -> None:  # type: ignore[misc]
        self._prepare()
        LiveGraph.__init__(self, run, state)
        self.task = asyncio.create_task(self._keep_snapshots())

    async def _keep_snapshots(self) -> None:
        while True:
            await asyncio.sleep(2)
            await self.keep_snapshot()

    async def __del__(self) -> None:
        if hasattr(self, "task"):
            await self.close()


class Learner(_Deployment):
    async def __init__(self, graph: serve.handle.DeploymentHandle, learn: bool) -> None:  # type: ignore[misc]
        self._prepare()
        study = Study(_remote(graph), learn)
        await study.step()
        os.nice(10)  # where cores are few, answers come first
        self.task = asyncio.create_task(study.run())


@serve.ingress()
class Api(_Deployment):
    async def __init__(self, graph: Any, learner: Any, key_digest: str | None) -> None:  # type: ignore[misc]
        """`learner` is here only to be part of the application."""
        self._prepare()
        replica = await Replica.start(_remote(graph))
        self._app, self.task = create_app(replica, key_digest), replica.task

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._app


def _remote(handle: serve.handle.DeploymentHandle) -> LiveGraph:
    """The graph actor behind its handle. Losing it is a 503."""

    class Remote:
        def __getattr__(self, name: str) -> Callable[..., Awaitable[Any]]:
            method = handle.options(method_name=name, _by_reference=True)  # Serve's gRPC would cap a snapshot at 4 MB

            async def call(*arguments: Any) -> Any:
                try:
                    async with asyncio.timeout(_CALL_TIMEOUT_S):
                        return await method.remote(*arguments)
                except RayTaskError:
                    raise
                except (RayError, RayServeException, TimeoutError):
                    raise unavailable() from None

            setattr(self, name, call)
            return call

    return cast(LiveGraph, Remote())
