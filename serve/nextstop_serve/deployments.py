"""The service as a Ray Serve application: any number of replicas, and the keeper of the graph actor and learner."""

import asyncio
import contextlib
import logging
import os
from pathlib import Path
from typing import Any

import ray
import torch
from pydantic import BaseModel, ConfigDict, Field
from ray import serve
from ray.actor import ActorHandle
from ray.exceptions import ActorUnavailableError, RayError, RayTaskError
from starlette.types import ASGIApp

from nextstop.cluster import ray_internals
from nextstop_serve.deploy.actors import LearnerActor, LiveGraphActor, collect_garbage_seldom, remote_graph
from nextstop_serve.deploy.cluster_checks import is_on_the_head, local_addresses
from nextstop_serve.http.app import create_app
from nextstop_serve.keys import key_digest
from nextstop_serve.online.replica import Replica

REPLICA_OPTIONS: dict[str, Any] = {"max_ongoing_requests": 100_000}  # `Admission` has the limits, and answers in JSON
# At once. The replicas bound their writes, and with Ray's 1,000 those could shut out the event log.
_GRAPH_CALLS = 100_000
_OPTIONS: dict[str, Any] = {"health_check_period_s": 1, "graceful_shutdown_wait_loop_s": 0.2}
# The run and the state are on the head. The keeper and the graph actor ask for no CPU, since they can go nowhere else.
_ON_THE_HEAD = {"num_cpus": 0, "resources": ray_internals.ON_THE_HEAD}


class Arguments(BaseModel):
    """The `args` of the application in a Serve config file."""

    model_config = ConfigDict(extra="forbid")

    run: Path
    state: Path
    replicas: int = Field(default=1, ge=1)
    replicas_per_node: int | None = Field(default=None, ge=1, le=100)
    learn: bool = True
    keys: Path | None = None
    keep_days: float | None = Field(default=None, gt=0)


def build(arguments: Arguments) -> serve.Application:
    keys = arguments.keys and arguments.keys.absolute()  # not resolved: a link may be pointed at new keys
    of_graph = arguments.run.resolve(), arguments.state.resolve(), Path.cwd(), keys, arguments.keep_days
    keeper = serve.deployment(Keeper, ray_actor_options=_ON_THE_HEAD, **_OPTIONS).bind(of_graph, arguments.learn)
    spread = {"max_replicas_per_node": arguments.replicas_per_node} if arguments.replicas_per_node else {}
    api = serve.deployment(Api, num_replicas=arguments.replicas, **spread, **REPLICA_OPTIONS, **_OPTIONS)
    return api.bind(keeper, arguments.state.resolve(), key_digest(), os.path.relpath(arguments.run))


class _Supervised:
    """Has work in the background. If that ever ends, Serve replaces the process."""

    task: asyncio.Future[Any]

    def check_health(self) -> None:
        if self.task.done():
            raise RuntimeError(f"The background task ended with {type(self.task.exception()).__name__}.")


class Keeper(_Supervised):
    """Owns the graph actor and the learner. Ray restarts either if it dies, and both end with this."""

    async def __init__(self, of_graph: tuple[Any, ...], learn: bool) -> None:  # type: ignore[misc]
        graph_actor = ray.remote(LiveGraphActor).options(max_restarts=-1, max_concurrency=_GRAPH_CALLS, **_ON_THE_HEAD)
        self._graph = graph_actor.remote(*of_graph)
        self._learner = ray.remote(LearnerActor).options(max_restarts=-1, num_cpus=1).remote(self._graph, learn)
        await self._graph.keep_house.remote()
        await self._learner.step.remote()  # so that it scores the very first check-in
        self.task = asyncio.gather(_keep_running(self._graph), _keep_running(self._learner))

    async def graph(self) -> ActorHandle:
        return self._graph

    async def __del__(self) -> None:
        with contextlib.suppress(RayError):
            ray.kill(self._learner)
            await self._graph.close.remote()


async def _keep_running(actor: ActorHandle) -> None:
    """Return only by raising, once Ray has given the actor up."""
    while True:
        try:
            await actor.run.remote()
        except RayTaskError as error:
            logging.getLogger("ray.serve").error("Restarting an actor after %s.", type(error.cause).__name__)
            ray.kill(actor, no_restart=False)
        except ActorUnavailableError:
            await asyncio.sleep(1)  # it is being restarted


@serve.ingress()
class Api(_Supervised):
    async def __init__(self, keeper: serve.handle.DeploymentHandle, state: Path, key: str | None, run: str) -> None:  # type: ignore[misc]
        torch.set_num_threads(1)
        logging.getLogger("nextstop_serve").parent = logging.getLogger("ray.serve")
        replica = await Replica.start(
            remote_graph(ray_internals.by_reference(keeper, "graph")), state if is_on_the_head() else None
        )
        self._app, self.task = create_app(replica, key, local_addresses(), run), replica.task
        collect_garbage_seldom()

    def __serve_build_asgi_app__(self) -> ASGIApp:
        return self._app
