"""The service as a Ray Serve application: any number of replicas, and the keeper of the graph actor and learner."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import ray
import torch
from pydantic import BaseModel, ConfigDict, Field
from ray import serve
from ray.actor import ActorHandle
from ray.exceptions import ActorUnavailableError, RayError, RayTaskError
from ray.serve._private.common import StreamingHTTPRequest
from ray.serve.config import BackpressureConfig
from starlette.types import ASGIApp

from nextstop_serve import guard
from nextstop_serve.actors import GraphActor, LearnerActor, remote_graph
from nextstop_serve.admission import MAX_WRITES, ROOM_FOR_READS
from nextstop_serve.app import create_app
from nextstop_serve.replica import Replica

# Beyond these, Serve answers 503 at once.
REPLICA_OPTIONS: dict[str, Any] = {
    "max_ongoing_requests": MAX_WRITES + ROOM_FOR_READS,
    "max_queued_requests": 256,
    "backpressure_config": BackpressureConfig(retry_after_s=1),  # for a proxy that the service did not start
}
_GRAPH_CALLS = 100_000  # at once. The replicas bound their writes, and with Ray's 1,000 those could shut out the feed
_OPTIONS: dict[str, Any] = {"health_check_period_s": 1, "graceful_shutdown_wait_loop_s": 0.2}
# The run and the state are on the head. The keeper and the graph actor ask for no CPU, since they can go nowhere else.
_ON_THE_HEAD = {"num_cpus": 0, "resources": {"node:__internal_head__": 0.001}}


class Arguments(BaseModel):
    """The `args` of the application in a Serve config file."""

    model_config = ConfigDict(extra="forbid")

    run: Path
    state: Path
    replicas: int = Field(default=1, ge=1)
    learn: bool = True


def build(arguments: Arguments) -> serve.Application:
    keeper = serve.deployment(Keeper, ray_actor_options=_ON_THE_HEAD, **_OPTIONS).bind(
        arguments.run.resolve(), arguments.state.resolve(), Path.cwd(), arguments.learn
    )
    api = serve.deployment(Api, num_replicas=arguments.replicas, **REPLICA_OPTIONS, **_OPTIONS)
    return api.bind(keeper, guard.key_digest())


class _Supervised:
    """Has work in the background. If that ever ends, Serve replaces the process."""

    task: asyncio.Future[Any]

    def check_health(self) -> None:
        if self.task.done():
            raise RuntimeError(f"The background task ended with {type(self.task.exception()).__name__}.")


class Keeper(_Supervised):
    """Owns the graph actor and the learner. Ray restarts either if it dies, and both end with this."""

    async def __init__(self, run: Path, state: Path, folder: Path, learn: bool) -> None:  # type: ignore[misc]
        graph_actor = ray.remote(GraphActor).options(max_restarts=-1, max_concurrency=_GRAPH_CALLS, **_ON_THE_HEAD)
        self._graph = graph_actor.remote(run, state, folder)
        self._learner = ray.remote(LearnerActor).options(max_restarts=-1, num_cpus=1).remote(self._graph, learn)
        await self._graph.status.remote()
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
    async def __init__(self, keeper: serve.handle.DeploymentHandle, key_digest: str | None) -> None:  # type: ignore[misc]
        torch.set_num_threads(1)
        _fetch_no_body_for_get()
        logging.getLogger("nextstop_serve").parent = logging.getLogger("ray.serve")
        # By reference: Serve's own gRPC cannot carry an actor's handle.
        replica = await Replica.start(remote_graph(keeper.options(method_name="graph", _by_reference=True).remote))
        self._app, self.task = create_app(replica, key_digest), replica.task

    def __serve_build_asgi_app__(self) -> ASGIApp:
        return self._app


def _fetch_no_body_for_get() -> None:
    """Serve looks up its proxy and asks it for the body of every request, which costs more than a recommendation.

    A GET has none, so in this process its fetch just waits until Serve cancels it, at the end of the request.
    """
    usual = vars(StreamingHTTPRequest)["receive_asgi_messages"].fget

    def fetcher(request: StreamingHTTPRequest) -> Callable[[Any], Awaitable[bytes]]:
        return (lambda _: asyncio.Future()) if request.asgi_scope.get("method") == "GET" else usual(request)

    StreamingHTTPRequest.receive_asgi_messages = property(fetcher)
