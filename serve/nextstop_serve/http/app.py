"""The HTTP application of one replica."""

import importlib.metadata
from collections.abc import Collection, Mapping
from pathlib import Path

import prometheus_client
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from nextstop.errors import NextstopError
from nextstop_serve.http.admission import Admission
from nextstop_serve.http.guard import Guard
from nextstop_serve.http.metrics import ServiceCollector
from nextstop_serve.http.routes import RECOMMENDATIONS, add_routes, recommendations
from nextstop_serve.http.schemas import Problem
from nextstop_serve.keys import ADMIN
from nextstop_serve.online.replica import Replica
from nextstop_serve.online.traffic import counted
from nextstop_serve.refusal import Refusal, answer, failed

_PAGE = Path(__file__).parents[1] / "page"


def create_app(replica: Replica, key_digest: str | None, local: Collection[str] | None = (), run: str = "") -> ASGIApp:
    """Return a replica's application. `key_digest` is an admin's, `local` is `Guard`'s, and `run` is for /docs."""
    app = _fastapi(replica, bool(key_digest) or replica.keys is not None)
    fixed = {key_digest: ADMIN} if key_digest else {}
    app.openapi()["components"]["schemas"]["ModelChoice"]["examples"] = [{"run": run}]

    def roles() -> Mapping[str, str] | None:
        return fixed or None if replica.keys is None else {**fixed, **replica.keys}

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        # The busiest route goes round FastAPI, whose layers cost about as much as choosing the candidates.
        is_busiest = scope.get("path") == RECOMMENDATIONS and scope.get("method") == "GET"
        await (await recommendations(replica, scope) if is_busiest else app)(scope, receive, send)

    def route_of(path: str) -> str:
        """A template, never the path itself, which may hold an id."""
        routes = (each for each in app.routes if isinstance(each, Route | Mount) and each.path_regex.match(path))
        return path if path == RECOMMENDATIONS else next((each.path_format for each in routes), "other")

    return counted(Guard(Admission(route), roles, local), replica.traffic, route_of)


def _fastapi(replica: Replica, has_keys: bool) -> FastAPI:
    app = FastAPIOffline(
        title="Nextstop",
        version=importlib.metadata.version("nextstop"),
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # a trace would hold the URL, ids and all
        responses={"4XX": {"model": Problem}},
        exception_handlers={NextstopError: _refused, RequestValidationError: _invalid, 500: _failed},
    )
    add_routes(app, replica)
    app.mount("/page", StaticFiles(directory=_PAGE))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html")

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """200 once this replica has reached the graph actor, and 503 if it cannot."""
        await replica.hear_from_graph()
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """For Prometheus. Whichever replica answers, the figures are those of all."""
        content = prometheus_client.generate_latest(ServiceCollector(await replica.graph.health()))
        return Response(content, media_type=prometheus_client.CONTENT_TYPE_LATEST)

    if has_keys:  # the guard checks the key; this only gives /docs a box to type it in
        scheme = {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}}
        app.openapi()["components"] |= scheme
        app.openapi()["security"] = [{"key": []}]
    return app


async def _refused(request: Request, error: NextstopError) -> Response:
    return answer(error)


async def _failed(request: Request, error: Exception) -> Response:
    return answer(failed())


async def _invalid(request: Request, invalid: RequestValidationError) -> Response:
    """The first fault, without the input that FastAPI would echo."""
    error = invalid.errors()[0]
    match error["loc"]:
        case ("body", str(name), *_) | (("query" | "path"), name, *_):
            return answer(Refusal(422, f"{name}: {error['msg']}."))
    return answer(Refusal(422, f"The body must be a JSON object, sent as application/json. {error['msg']}."))
